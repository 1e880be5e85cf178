"""What people made with the release 29c7ebf still opens, goes on and plays as it did."""

import json
from pathlib import Path

import pytest
import released_play as play
from released_play import held_results, read, scat

from scat_agents import load
from scat_agents.commands import main
from scat_env.records import read_records

MADE = Path(__file__).parent / "made_29c7ebf"
EXPECTED = json.loads((MADE / "expected.json").read_text())


@pytest.mark.parametrize("spec", EXPECTED["moves"])
def test_a_run_a_pickled_agent_or_weights_play_as_they_did(copy, spec):
    copy(spec)
    if "search" in spec:  # how it samples has changed, but not what it is
        moves = zip(
            play.moves_in_its_game(agent := load(spec)),
            play.positions(agent.trained_rules, longest=12),
            strict=True,
        )
        assert all(move in view.legal_actions for move, view in moves)
    else:
        assert play.moves_in_its_game(load(spec)) == EXPECTED["moves"][spec]


@pytest.mark.parametrize("name", ["psro", "nfsp", "mmd", "nashpg", "learner", "loss", "series", "last_hand"])
def test_a_run_goes_on_from_its_checkpoint(copy, name):
    copy(f"runs/{name}", "mine.py")
    folder = Path("runs", name)
    curve = read(folder / "curve.json")["points"]
    scat(f"train --resume --out {folder} --steps {curve[-1]['steps'] + 256}")
    points = read(folder / "curve.json")["points"]
    assert [{key: point[key] for key in curve[0]} for point in points[: len(curve)]] == curve
    assert points[-1]["steps"] > curve[-1]["steps"]
    assert len(play.moves_in_its_game(load(folder))) == len(EXPECTED["moves"][f"runs/{name}"])


def test_a_series_record_is_added_to_with_the_same_games(copy):
    copy("series.jsonl", "series.json")
    games, (stored,) = list(read_records("series.jsonl")), read("series.json")["results"]
    scat(play.COMMANDS["series"])
    assert len(games) == 2 and list(read_records("series.jsonl")) == games + games
    (result,) = read("series.json")["results"]
    assert stored.keys() <= result.keys() and result["mean_reward"] == stored["mean_reward"]


@pytest.mark.parametrize(
    ("name", "file", "figure"),
    [("comparison", "comparison.json", "difference"), ("review", "review/report.json", "cost_per_hand")],
)
def test_a_command_replaces_its_stored_figures_by_the_same(copy, name, file, figure):
    copy(Path(file).parts[0])
    stored = read(file)
    scat(play.COMMANDS[name])
    assert stored.keys() - {"behind_champion"} <= read(file).keys()  # format 2 calls that behind_adviser
    assert read(file)[figure] == pytest.approx(stored[figure])


def test_a_belief_exploiter_goes_on_from_its_deals(copy):
    copy("beliefs", "beliefs.json")
    scat(play.COMMANDS["beliefs"].replace("--games 8", "--games 12 --resume"))
    before, after = (read(folder / "beliefs/exploit.json")["deals"] for folder in (MADE, Path()))
    assert len(after) == 6 and after[:4] == before


def test_a_trained_exploiter_goes_on_from_its_checkpoint(copy):
    copy("exploit", "exploit.json")
    scat(play.COMMANDS["exploit"].replace("--steps 256", "--steps 384 --resume"))
    assert [point["steps"] for point in read("exploit/curve.json")["points"]] == [0, 128, 256, 384]


def test_a_tournament_is_added_to_without_playing_again(copy):
    copy("tournament", "mine.py")
    before = held_results("tournament")
    scat(play.COMMANDS["tournament"].replace("greedy", "random greedy"))
    after = held_results("tournament")
    assert (len(before), len(after)) == (3, 6) and before.items() <= after.items()


@pytest.mark.parametrize("name", ["suite2", "adaptation"])
def test_a_benchmark_is_reported_again_without_training(copy, name):
    copy(name, "mine.py")
    before = held_results(name)
    Path(name, "report.html").unlink()
    if name == "suite2":  # its run of `mmd` must not pass for one of today's baseline
        assert main(play.COMMANDS[name].split()) == 2
    scat(play.COMMANDS[name].replace("mmd ", ""))
    assert len(before) == 2 and held_results(name) == before
    assert "train" in Path(name, "report.html").read_text("utf-8")


def test_benchmark_results_verify_and_go_on_the_scoreboard(copy, capsys):
    copy("suite2", "adaptation")
    assert main(["verify", "suite2"]) == 1  # the function's run has no weights to check
    assert main(["verify", "adaptation"]) == 1
    printed = capsys.readouterr().out
    assert printed.count("FAILED") == 2 and printed.count("ok: the tables") == 2
    assert "ok: mmd on tiny" in printed and "ok: greedy on series" in printed
    scat("scoreboard suite2 adaptation --page board.html")
    page = Path("board.html").read_text("utf-8")
    assert "mmd" in page and "greedy" in page
