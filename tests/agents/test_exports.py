"""Weights files: what can be exported, and what is refused on loading."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from torch import nn

from scat_agents import Mixture, PolicyAgent, load
from scat_agents.commands import main
from scat_agents.evaluation import evaluate
from scat_agents.networks.exports import weights_of
from scat_agents.networks.weights import write_weights
from scat_env import AllSeatsEnv, Rules, ViewBatch
from scat_env.observation import observation_size

RUNS = Path(__file__).parents[1] / "released/made/runs"
RUN = RUNS / "maskable_ppo"
SORTED = observation_size(2, encoding="sorted")


@pytest.fixture(scope="module")
def views():
    envs, seen = AllSeatsEnv(8, episode="hand"), []
    envs.reset(seed=10**6)
    for _ in range(10):
        seen += envs.views()
        envs.step(load("expert").act_batch(envs.views()))
    return ViewBatch.of(seen)


@pytest.mark.parametrize(
    ("algorithm", "version", "network"),
    [
        (PPO, 0, {"net_arch": {"pi": [8, 4], "vf": []}, "activation_fn": nn.GELU}),
        (PPO, 1, {"net_arch": []}),
        (MaskablePPO, 1, {}),
        (PPO, 1, {"net_arch": [8], "activation_fn": partial(nn.LeakyReLU, 0.3)}),
        (DQN, 0, {"net_arch": [8, 8]}),
        (DQN, 1, {"net_arch": [8], "activation_fn": nn.SiLU}),
    ],
)
def test_an_exported_mlp_plays_and_values_alike_without_pickle(
    algorithm, version, network, views, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    small = {"buffer_size": 8} if algorithm is DQN else {}
    model = algorithm("MlpPolicy", f"scat_env:ScatHand-v{version}", policy_kwargs=network, **small)
    model.save("m")
    assert main(["export", "m.zip:temperature=2", "m.safetensors"]) == 0
    for name in ("pickle.load", "pickle.loads", "torch.load"):
        monkeypatch.delattr(name)
    agent, live = load("m.safetensors"), load(model, temperature=2)
    np.testing.assert_array_equal(agent.logits(views), live.logits(views))
    assert agent.temperature == 2 and agent.has_critic == (algorithm is not DQN)
    if agent.has_critic:
        np.testing.assert_array_equal(agent.values(views), live.values(views))


def agent_of(network):
    return PolicyAgent(lambda seen: network(torch.from_numpy(seen)), encoding="sorted")


def two_layers(*between):
    return nn.Sequential(nn.Linear(SORTED, 16), *between, nn.Linear(16, 9))


class TwoHeads(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk, self.value, self.head = (
            nn.Linear(SORTED, 16),
            nn.Linear(16, 1),
            nn.Linear(16, 10, bias=False),
        )

    def forward(self, seen):
        hidden = torch.tanh(self.trunk(seen))
        self.value(hidden)
        return self.head(hidden)[:, :9].masked_fill(seen[:, -9:] == 0, -1e9).softmax(1)


USUAL = [nn.ReLU(True), nn.Tanh(), nn.GELU(), nn.GELU("tanh"), nn.ELU(), nn.ELU(0.5), nn.SiLU(), nn.SELU()]
USUAL += [
    nn.LeakyReLU(),
    nn.LeakyReLU(0.2),
    nn.PReLU(),
    nn.Sigmoid(),
    nn.Mish(),
    nn.Softplus(),
    nn.Hardswish(),
]
ONE_HIDDEN = (SORTED + 1) * 16 + 17 * 9


@pytest.mark.parametrize(
    ("network", "size"),
    [
        *(pytest.param(two_layers(each), ONE_HIDDEN, id=str(each)) for each in USUAL),
        pytest.param(
            two_layers(nn.Tanh(), nn.Dropout(), nn.Linear(16, 16), nn.ReLU()),
            ONE_HIDDEN + 17 * 16,
            id="mixed",
        ),
        pytest.param(TwoHeads(), ONE_HIDDEN, id="two heads"),
    ],
)
def test_the_mlp_of_a_function_is_found_and_exported(network, size, views, tmp_path):
    agent = agent_of(network)
    weights = weights_of(agent)
    write_weights(weights, tmp_path / "w.safetensors")
    ours, theirs = (
        each.action_probabilities_batch(views) for each in (load(tmp_path / "w.safetensors"), agent)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-6)
    assert weights.played_size == size


def test_a_mixture_of_mlps_is_exported_for_the_game_that_is_named(tmp_path):
    mixture = Mixture([agent_of(two_layers(nn.Tanh())), "random"], [3, 1])
    write_weights(weights_of(mixture, Rules(episode="hand", min_knock=20)), tmp_path / "w.safetensors")
    loaded = load(tmp_path / "w.safetensors")
    assert loaded.weights.tolist() == [0.75, 0.25] and loaded.trained_rules.min_knock == 20


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        ("greedy", "neither a PolicyAgent nor a network"),
        (PolicyAgent(lambda seen: seen[:, -57:]), "calls no linear layer"),
        (agent_of(two_layers(nn.LayerNorm(16), nn.ReLU())), "no chain of linear layers"),
        (agent_of(lambda seen, mlp=two_layers(nn.ReLU()): mlp(2 * seen)), "no chain of linear layers"),  # noqa: B008
        (agent_of(lambda seen, mlp=two_layers(nn.ReLU()): mlp(seen) + torch.arange(9)), "its layers alone"),  # noqa: B008
    ],
)
def test_an_agent_without_a_plain_mlp_is_told_why(agent, reason):
    with pytest.raises(ValueError, match=reason):
        weights_of(load(agent))


@pytest.mark.parametrize("algorithm", ["maskable_ppo", "dqn", "mlp"])
def test_exported_weights_play_the_same_games(algorithm, tmp_path):
    source, file = RUNS / algorithm, tmp_path / "new/agent.safetensors"
    assert main(["export", str(source), str(file)]) == 0
    exported, trained = (evaluate(agent, "greedy", games=200) for agent in (file, source))
    assert (exported.ci95, exported.rules) == (trained.ci95, trained.rules)
    assert main(["export", str(file), str(tmp_path / "warm.safetensors"), "--temperature", "0.5"]) == 0
    assert load(tmp_path / "warm.safetensors").temperature == 0.5


def test_export_refuses_what_it_cannot_do(tmp_path, capsys):
    taken, new = tmp_path / "taken.safetensors", tmp_path / "new.safetensors"
    taken.write_text("mine")
    for arguments, message in [
        ([RUN, taken], "never overwritten"),
        ([RUN, tmp_path / "agent.zip"], "must end in .safetensors"),
        ([RUN, new, "--temperature", "-1"], "temperature must be"),
        ([RUNS / "recurrent_ppo", new], "cannot be exported"),
        (["greedy", new], "cannot be exported"),
    ]:
        assert main(["export", *map(str, arguments)]) == 2
        assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [taken] and taken.read_text() == "mine"


@pytest.fixture
def exported(tmp_path):
    main(["export", str(RUN), str(tmp_path / "whole.safetensors")])
    return tmp_path / "whole.safetensors"


@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.999])
def test_a_truncated_model_is_refused_by_name(kept, exported, tmp_path, capsys):
    for whole in (RUN / "model.zip", exported):
        file, content = tmp_path / f"cut{whole.suffix}", whole.read_bytes()
        file.write_bytes(content[: int(kept * len(content))])
        assert main(["evaluate", str(file)]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert line.startswith(f"error: {file} ")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "has format 2"),
        ({"width": 64}, "could not be read"),
        ({"width": 10**9}, "could not be read"),
        ({"depth": 10**9}, "could not be read"),
        ({"rules": {"players": 2}}, "could not be read"),
        (None, "not a whole file of Scat weights"),
    ],
)
def test_weights_that_are_not_what_they_claim_are_refused(change, message, exported, tmp_path):
    with safetensors.safe_open(exported, "pt") as stored:
        details = json.loads(stored.metadata()["scat"])
    metadata = {"scat": json.dumps(details | change)} if change else None
    safetensors.torch.save_file(safetensors.torch.load_file(exported), tmp_path / "odd.safetensors", metadata)
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "odd.safetensors")


def test_a_model_of_another_game_is_refused(tmp_path):
    PPO("MlpPolicy", "CartPole-v1").save(tmp_path / "pole.zip")
    with pytest.raises(ValueError, match="not trained on Scat"):
        load(tmp_path / "pole.zip")


def test_loading_leaves_the_callers_random_numbers_alone():
    folder, before = RUN, torch.get_rng_state()
    load(folder)
    assert torch.equal(torch.get_rng_state(), before)
