"""What people made with the release 900418f still opens, goes on and plays as it did."""

import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import released_play as play
import safetensors.numpy
from released_play import held_results, read, scat

from scat_agents import load
from scat_agents.commands import main
from scat_agents.evaluation import evaluate
from scat_env.records import read_records

MADE = Path(__file__).parent / "made"
EXPECTED = json.loads((MADE / "expected.json").read_text())
LOGIT_TOLERANCE = 1e-3


def assert_same_logits(found, expected):
    """Log-probabilities are the logits less a constant. The floor is where float32 no longer tells."""
    found, expected = (np.log(np.maximum(np.concatenate(rows), 1e-30)) for rows in (found, expected))
    np.testing.assert_allclose(found, expected, rtol=0, atol=LOGIT_TOLERANCE)


@pytest.mark.parametrize("spec", EXPECTED["moves"])
def test_a_run_or_a_model_plays_as_it_did(copy, spec):
    if "own_policy" in spec and sys.version_info[:2] != (3, 11):
        pytest.skip("a user's policy is saved as bytecode, which only the Python that wrote it can run")
    copy(spec)
    assert play.moves(load(spec)) == EXPECTED["moves"][spec]


@pytest.mark.parametrize("name", play.RUNS)
def test_a_run_goes_on_from_its_checkpoint(copy, name):
    copy(f"runs/{name}", f"configs/{name}.toml", "own.py")
    folder, goal = Path("runs", name), play.STEPS + 128
    curve = read(folder / "curve.json")["points"]
    scat(f"train configs/{name}.toml --resume --out {folder} --steps {goal}")
    *earlier, last = read(folder / "curve.json")["points"]
    assert last["steps"] > curve[-1]["steps"]
    assert [{key: point[key] for key in curve[0]} for point in earlier] == curve
    assert len(play.moves(load(folder / "model.zip"))) == len(play.positions())


@pytest.mark.parametrize("name", play.RUNS)
def test_resuming_restores_the_checkpoints_weights(copy, name):
    copy(f"runs/{name}", "own.py")
    folder = Path("runs", name)
    (folder / "model.zip").unlink(missing_ok=True)
    scat(f"train --resume --out {folder} --steps {read(folder / 'curve.json')['points'][-1]['steps']}")
    found, expected = (load(spec).policy.state_dict() for spec in (folder / "model.zip", MADE / folder))
    assert all(found[key].equal(weights) for key, weights in expected.items())


def last_pool(folder):
    with zipfile.ZipFile(max(folder.glob("checkpoints/*.zip"))) as archive:
        members = [archive.read(name) for name in archive.namelist() if name.startswith("scat/pool/")]
    return [{name: array.tobytes() for name, array in safetensors.numpy.load(m).items()} for m in members]


def test_a_self_play_pool_keeps_its_members(copy):
    copy("runs/selfplay")
    before = last_pool(Path("runs/selfplay"))
    scat("train --resume --out runs/selfplay")
    after = last_pool(Path("runs/selfplay"))
    assert 1 < len(before) < len(after) and after[: len(before)] == before


def test_an_export_gives_the_same_logits():
    found = play.probabilities(load(MADE / "export.safetensors"), play.positions())
    assert_same_logits(found, EXPECTED["export"])


def test_the_champion_gives_the_same_logits():
    views = play.champions_positions()
    assert_same_logits(play.probabilities(load("champion:temperature=1"), views), EXPECTED["champion"])
    champion = load("champion")
    likeliest = [
        view.legal_actions[np.argmax(row)] for view, row in zip(views, EXPECTED["champion"], strict=True)
    ]
    assert [champion.act(view) for view in views] == likeliest


def test_a_solution_gives_the_same_strategy(copy):
    copy("solution.safetensors")
    found = play.probabilities(load("nash:file=solution.safetensors"), play.solved_positions())
    np.testing.assert_allclose(np.concatenate(found), np.concatenate(EXPECTED["solution"]), atol=1e-9)


@pytest.mark.parametrize("title", [title for title in play.GAMES if "search" not in title])  # it has changed
def test_a_named_agent_plays_the_same_games(copy, title):
    """Recording asks compiled agents from Python, so the games are also played without it."""
    expected = EXPECTED["games"][title]
    scat(f"evaluate {play.GAMES[title]} --threads 1 --record games.jsonl")
    assert list(map(play.actions_in, read_records("games.jsonl"))) == expected["actions"]
    scat(f"evaluate {play.GAMES[title]} --threads 1 --json results.json")
    assert read("results.json")["results"][0]["mean_reward"] == pytest.approx(expected["mean_reward"])


def test_a_record_is_added_to_and_results_are_replaced_by_the_same(copy):
    copy("games.jsonl", "results.json")
    games, (stored,) = list(read_records("games.jsonl")), read("results.json")["results"]
    scat("evaluate expert --against greedy --games 4 --record games.jsonl --json results.json")
    assert len(games) == 7 and list(read_records("games.jsonl")) == games + games[:4]
    (result,) = read("results.json")["results"]
    assert stored.keys() <= result.keys()
    for key in stored.keys() - {"ci95", "win_rate_ci95", "rules"}:  # the intervals have been mended since
        assert result[key] == stored[key]
    assert stored["rules"].items() <= result["rules"].items()


def test_a_tournament_is_added_to_without_playing_again(copy):
    copy("tournament", "own.py", "runs/a2c", "models/ppo_mlp.zip", "export.safetensors")
    before = held_results("tournament")
    scat(f"tournament {play.TOURNAMENT} expert {play.TOURNAMENT_OPTIONS}")
    after = held_results("tournament")
    assert (len(before), len(after)) == (15, 21) and before.items() <= after.items()


def test_a_sweep_of_suite_1_is_refused_with_the_upgrade_step_and_its_runs_load(copy, capsys):
    copy("benchmark", "configs/swept.toml", "own.py")
    before = held_results("benchmark")
    again = f"benchmark --algorithms {play.BENCHMARK} {play.BENCHMARK_OPTIONS}"
    for command in (again, "verify benchmark", "scoreboard benchmark"):
        assert main(command.split()) == 2
        assert "--out NEW_FOLDER" in capsys.readouterr().err
    assert held_results("benchmark") == before
    for run in read("benchmark/report.json")["runs"]:
        agent = load(f"benchmark/runs/{run['algorithm']}/{run['task']}/seed-{run['seed']}")
        found = evaluate(agent, "expert", games=10_000, seed=run["seed"]).mean_reward
        assert found == pytest.approx(run["result"], abs=0.002)
