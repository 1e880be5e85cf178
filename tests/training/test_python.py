"""`scat_agents.train`: what the command does, for a notebook or a study."""

import functools
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from tiny_runs import same_weights

from scat_agents import PolicyAgent, load, train
from scat_agents.commands import main
from scat_agents.exact import exploitability
from scat_agents.learners.table_ppo import TablePPO
from scat_env import Rules

FEW = {
    "threads": 1,
    "evaluation": {"against": "greedy", "games": 4, "final_against": "greedy", "final_games": 4},
}
SMALL = {"steps": 512, "network": {"width": 8}, "ppo": {"num_envs": 16, "n_steps": 8}, **FEW}


@pytest.fixture
def ctrl_c():
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    yield
    signal.signal(signal.SIGINT, usual)


def test_it_trains_what_the_command_does_and_returns_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    result = train(
        "selfplay", learning_rate=np.float32(0.5), game=Rules(num_players=3, episode="hand"), **SMALL
    )
    keys = "ppo.num_envs=16,n_steps=8,network.width=8,evaluation.games=4,evaluation.final_games=4"
    assert (
        main(["train", f"selfplay:{keys},learning_rate=0.5", "--steps=512", "--set=game.num_players=3"]) == 0
    )
    assert "on cpu, by the compiled update" in capsys.readouterr().out
    assert same_weights(result.folder, "runs/selfplay-2") and same_weights(result.agent.policy, result.folder)
    assert result.config.ppo.batch_size == 2048  # a section's other keys stay as the config has them
    assert (result.summary.steps, result.summary.route) == (512, "compiled")
    assert [point.steps for point in result.curve] == [0, 128, 256, 384, 512]
    assert [(each.against, each.games) for each in result.results] == [("greedy", 6)]


def test_report_returns_the_point_with_the_exact_exploitability_of_a_solved_game(tmp_path):
    points, agent = [], PolicyAgent(lambda seen: np.zeros((len(seen), 57)))

    def algorithm(task, steps, seed, report, tables: int = 1):
        envs = task.make_vec(tables)
        envs.step(envs.reset()[1]["action_mask"].argmax(axis=1))
        points.append(report(agent))
        return agent

    solved = train(algorithm, tmp_path / "tiny", game="tiny", tables="3", **FEW)
    train(functools.partial(algorithm, tables=2), tmp_path / "full", **FEW)
    assert [(point.steps, point.exploitability) for point in points] == [
        (3, pytest.approx(exploitability(agent, "tiny"))),
        (2, None),
    ]
    assert points[0].figures() == solved.curve[-1].figures()
    assert list(points[0].figures()) == ["eval/exploitability", "eval/greedy"]


@pytest.mark.parametrize("error", [KeyError("mine"), OSError("mine"), KeyboardInterrupt()])
def test_an_error_reaches_the_caller_as_it_was_raised_and_the_agent_is_kept(error, tmp_path):
    def algorithm(task, steps, seed, report):
        report("expert")
        raise error

    with pytest.raises(type(error)) as raised:
        train(algorithm, tmp_path, **FEW)
    assert raised.value is error and raised.traceback[-1].name == "algorithm"
    assert type(load(tmp_path)) is type(load("expert"))


@pytest.mark.parametrize(
    ("algorithm", "settings", "message"),
    [
        ("ppo", {"stesp": 1}, "did you mean 'steps'"),
        (lambda task, steps, seed, report, rate=1: None, {"rat": 1}, "did you mean 'rate'"),
        (lambda task, steps, seed, report, rate=1: None, {"rate": object()}, "functools.partial"),
        (3, {}, "a function or a class, not 3"),
    ],
)
def test_a_bad_setting_is_refused_and_nothing_is_written(algorithm, settings, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(algorithm, tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_runs_that_start_together_get_a_folder_each_and_a_refused_one_leaves_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="did you mean 'greedy'"):
        train("ppo", opponents="gredy")
    assert list(tmp_path.iterdir()) == []
    together = threading.Barrier(2, timeout=60)

    class Waits(TablePPO):
        def __init__(self, task):
            together.wait()  # before either has written anything
            super().__init__(task)

    with ThreadPoolExecutor(2) as pool:
        folders = pool.map(lambda _: train(Waits, **SMALL).folder.name, range(2))
        assert sorted(folders) == ["Waits", "Waits-2"]


class Interrupted(TablePPO):
    def update(self):
        if self.task.steps_taken == 256 and threading.current_thread() is threading.main_thread():
            signal.raise_signal(signal.SIGINT)
        return super().update()


def test_ctrl_c_ends_the_update_and_the_run_resumes_on_any_thread(tmp_path, ctrl_c):
    threads = torch.get_num_threads()
    with pytest.raises(KeyboardInterrupt):
        train(Interrupted, tmp_path, **SMALL)
    assert max(tmp_path.glob("checkpoints/*")).name == "step_000000000256.zip"
    assert (
        signal.getsignal(signal.SIGINT) is signal.default_int_handler and torch.get_num_threads() == threads
    )
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(train, Interrupted, tmp_path, resume=True).result().summary.steps == 512
