"""`scat evaluate --exploitability`, `scat solve`, and the curve during training."""

import csv
import json
import signal

import gymnasium as gym
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from scat_agents import Agent, PolicyAgent, load
from scat_agents.commands import main
from scat_agents.exact import Solution, exploitability
from scat_agents.exact.callback import ExploitabilityCallback
from scat_env.sb3 import ScatVecEnv


def test_each_result_carries_the_exploitability(tmp_path, capsys):
    file = tmp_path / "results.json"
    assert main(f"evaluate greedy --exploitability --game tiny --against nash --json {file}".split()) == 0
    response, nash = json.loads(file.read_text())["results"]
    exact = exploitability("greedy", "tiny")
    assert (response["against"], nash["against"]) == ("best response", "nash")
    assert response["exploitability"] == nash["exploitability"] == pytest.approx(exact, abs=1e-12)
    assert response["ci95"][0] < -exact < response["ci95"][1]
    assert f"exploitability: {exact:.6f}" in capsys.readouterr().out


def test_a_small_game_serves_for_ordinary_evaluation(tmp_path):
    file = tmp_path / "results.json"
    assert main(f"evaluate nash --game small --games 100 --json {file}".split()) == 0
    results = json.loads(file.read_text())["results"]
    assert [result["against"] for result in results] == ["random", "greedy", "expert"]
    assert results[0]["rules"]["ranks"] == ["A", "9", "10", "K"]


def test_solve_writes_a_file_and_never_overwrites_one(tmp_path, capsys):
    command = f"solve tiny --rule knock_penalty=1 --out {tmp_path / 'solved.safetensors'}".split()
    assert main(command) == 0
    solved = Solution.load(tmp_path / "solved.safetensors")
    assert solved.rules.knock_penalty == 1
    assert f"{solved.value:+.5f}" in capsys.readouterr().out
    assert main(command) == 2
    assert "never overwritten" in capsys.readouterr().err


def test_a_stopped_solver_keeps_the_strategy_that_it_has(tmp_path, capsys, monkeypatch):
    signals = [signal.SIGTERM]
    monkeypatch.setattr(
        "scat_agents.commands.solve._show_progress", lambda *_: signals and signal.raise_signal(signals.pop())
    )
    file = tmp_path / "solved.safetensors"
    assert main(f"solve tiny --target 0 --out {file}".split()) == 130
    solved = Solution.load(file)
    assert solved.iterations == 10
    assert f"exploitability: {exploitability(solved.agent(), 'tiny'):.6f}" in capsys.readouterr().out


def test_a_model_of_the_sorted_encoding_has_its_exact_figure():
    model = MaskablePPO("MlpPolicy", gym.make("ScatTiny-v1"), seed=0, device="cpu")
    model.policy.action_net.weight.data *= 1000  # or rounding decides between nearly equal moves

    class ByHand(Agent):
        def act_batch(self, views):
            seen, masks = views.observations(encoding="sorted"), views.masks("sorted")
            return views.actions(model.predict(seen, action_masks=masks, deterministic=True)[0], "sorted")

    assert exploitability(model, "tiny") == pytest.approx(exploitability(ByHand(), "tiny"), abs=1e-9)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate greedy --exploitability", "information states"),
        ("evaluate greedy --exploitability --game medium --games 0", "games must be"),
        ("evaluate search:prior=greedy --exploitability --game tiny", "has no exact best response"),
        ("evaluate nash", "--game"),
        ("solve medium --rule max_turns=4", "too large"),
        ("solve tiny --rule max_turn=4", "did you mean 'max_turns'"),
    ],
)
def test_bad_input_gets_one_line(command, message, capsys):
    assert main(command.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.filterwarnings("ignore:an illegal action")
@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [(MaskablePPO, {"n_steps": 64, "n_epochs": 2}), (DQN, {"buffer_size": 500, "learning_rate": 0.01})],
)
def test_the_callback_logs_a_curve_for_any_algorithm(algorithm, settings, tmp_path):
    model = algorithm("MlpPolicy", gym.make("ScatTiny-v1"), seed=1, device="cpu", **settings)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    untrained, callback = exploitability(model, "tiny"), ExploitabilityCallback("tiny", every=128)
    model.learn(256, callback=callback)
    steps, figures = zip(*callback.curve, strict=True)
    assert steps == (0, 128, 256)
    assert untrained == figures[0] != figures[-1] == exploitability(model, "tiny")
    with (tmp_path / "progress.csv").open() as file:
        logged = [
            float(row["eval/exploitability"]) for row in csv.DictReader(file) if row["eval/exploitability"]
        ]
    assert (logged[0], logged[-1]) == (figures[0], figures[-1])


def test_the_callback_refuses_a_recurrent_model_before_it_trains():
    model = RecurrentPPO("MlpLstmPolicy", gym.make("ScatTiny-v0"), seed=0, device="cpu")
    with pytest.raises(ValueError, match=r"'RecurrentPPO' has no exact best response.*keeps state"):
        model.learn(256, callback=ExploitabilityCallback("tiny"))
    assert model.num_timesteps == 0


@pytest.mark.parametrize("tables", [1, 4])
def test_the_callback_shows_a_policy_the_normalised_observations_of_its_training(tables):
    env = VecNormalize(ScatVecEnv(tables, rules="tiny"))
    model = MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=2, seed=0, device="cpu")
    callback = ExploitabilityCallback("tiny", temperature=0.01)
    model.learn(256, callback=callback)

    def shown(change):
        def logits(observations):
            return model.policy.get_distribution(torch.as_tensor(change(observations))).distribution.logits

        return exploitability(PolicyAgent(logits, temperature=0.01), "tiny")

    assert callback.curve[-1][1] == pytest.approx(shown(env.normalize_obs), abs=1e-4)
    assert callback.curve[-1][1] != pytest.approx(shown(lambda plain: plain), abs=1e-3)


def test_the_callback_refuses_stacked_frames_before_it_trains():
    model = MaskablePPO("MlpPolicy", VecFrameStack(ScatVecEnv(2, rules="tiny"), 2), seed=0, device="cpu")
    with pytest.raises(ValueError, match="keeps state"):
        model.learn(256, callback=ExploitabilityCallback("tiny"))


@pytest.mark.parametrize("temperature", [0, 1])
def test_a_network_that_has_diverged_gets_no_figure(temperature):
    model = MaskablePPO("MlpPolicy", gym.make("ScatTiny-v0"), n_steps=64, seed=0, device="cpu")
    loaded_in_time = load(model, temperature=temperature)
    model.policy.action_net.bias.data.fill_(torch.nan)
    with pytest.raises(ValueError, match="NaN"):
        exploitability(loaded_in_time, "tiny")
    callback = ExploitabilityCallback("tiny", temperature=temperature)
    with pytest.raises(ValueError, match="NaN"):
        model.learn(64, callback=callback)
    assert callback.curve == []


def test_the_small_config_puts_the_exploitability_on_its_curve(tmp_path):
    settings = "game=tiny ppo.num_envs=32 evaluation.every=1024 evaluation.games=20 evaluation.final_games=20"
    changes = [word for setting in settings.split() for word in ("--set", setting)]
    assert (
        main(["train", "small", "--steps", "2048", "--threads", "1", "--out", str(tmp_path), *changes]) == 0
    )
    points = json.loads((tmp_path / "curve.json").read_text())["points"]
    exact = {point["steps"]: -point["mean_reward"] for point in points if point["against"] == "best response"}
    assert list(exact) == [1024, 2048]
    assert exact[2048] == pytest.approx(exploitability(tmp_path, "tiny"), abs=1e-12)
