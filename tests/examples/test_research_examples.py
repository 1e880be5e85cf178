"""A critic that sees the state, a method that branches, and a study that prunes."""

from pathlib import Path

import pytest

from scat_agents import train
from scat_agents.exact import exploitability

EXAMPLES = Path(__file__).parents[2] / "examples"
FEW = {"against": "greedy", "games": 2, "final_against": "greedy", "final_games": 2}


@pytest.mark.parametrize(("name", "used"), [("state_critic", (True, False)), ("branching", (False, True))])
def test_it_learns_within_its_budget_and_says_what_it_used(name, used, tmp_path):
    spec = f"{EXAMPLES / name}.py:train"
    result = train(spec, tmp_path, game="tiny", opponents="self", steps=40_000, threads=1, evaluation=FEW)
    assert result.curve[-1].exploitability < 0.5 * exploitability("random", "tiny")
    assert (result.summary.used_states, result.summary.used_branching) == used
    assert 39_000 < result.summary.steps <= 40_128 and result.summary.notes == []


def test_the_study_prunes_on_exploitability(tmp_path, monkeypatch):
    pytest.importorskip("optuna")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    from optuna_study import run_study

    study = run_study(trials=5, steps=5_120)
    assert {trial.state.name for trial in study.trials} == {"COMPLETE", "PRUNED"}
    best = study.best_trial.number
    assert study.best_value == pytest.approx(
        exploitability(f"runs/tuned{f'-{best + 1}' if best else ''}", "tiny")
    )
