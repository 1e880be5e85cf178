"""A short run has a curve, and not one dot."""

import pytest
from tiny_runs import ROLLOUT, same_weights, tiny

from scat_agents.commands import main
from scat_agents.training.curve import read_curve, steps_between_points
from scat_agents.training.run import train


@pytest.mark.parametrize(
    ("steps", "changes", "between"),
    [
        (7_000_000, {}, 500_000),
        (1_000_000, {}, 100_000),
        (3, {}, 1),
        (100_000, {"evaluation": {"every": 50_000}}, 50_000),
        (60_000, {"evaluation": {"every": 50_000}}, 6_000),
        (100_000, {"game": "small", "evaluation": {"exploitability": True}}, 10_000),
        (100_000, {"game": "medium", "evaluation": {"exploitability": True}}, 500_000),
    ],
)
def test_the_steps_between_points(steps, changes, between):
    assert steps_between_points(tiny(steps=steps, **changes)) == between


def test_a_run_of_one_update_has_a_start_and_an_end(tmp_path, capsys):
    few = ["--set", "evaluation.games=20", "--set", "evaluation.final_games=20"]
    assert main(["train", "--steps", "1000", *few, "--out", str(tmp_path)]) == 0
    assert [point.steps for point in read_curve(tmp_path)] == [0, 16_384]
    assert "resuming" not in capsys.readouterr().err


def test_more_points_change_no_weights(tmp_path):
    train(tiny(), tmp_path / "many")
    train(tiny(evaluation={"every": 2 * ROLLOUT}), tmp_path / "few")
    assert [len(read_curve(tmp_path / name)) for name in ("many", "few")] == [5, 2]
    assert same_weights(tmp_path / "many", tmp_path / "few")
