"""`scat evaluate --record` and `scat replay`, and their page of the manual."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence
from test_records import MATCH, with_move

from scat_env.records import read_records
from scat_env.render.replay import record_frames

PAGE = (Path(__file__).parents[2] / "docs" / "playing.md").read_text(encoding="utf-8")


def test_evaluate_records_each_rivals_games(scat):
    _, output, _ = scat("evaluate expert --against greedy random --games 4 --record new/games.jsonl")
    assert output.endswith("added 8 games to new/games.jsonl\n")
    assert [min(set(record.players) - {"expert"}) for record in read_records("new/games.jsonl")] == [
        "greedy"
    ] * 4 + ["random"] * 4
    assert scat("replay new/games.jsonl --check")[:2] == (0, "8 games, all legal\n")


def test_the_text_tells_the_match(scat):
    lines = scat("replay match.jsonl")[1].splitlines()
    assert lines[:2] == ["game 1: Ann, Zoë", "hand 1: Zoë dealt and turned up 7H"]
    assert "   2  Zoë drew 5H" in lines and "hand 2 ended: Ann had 31" in lines
    assert lines[-2:] == ["  Zoë  2S 3S 4S  scored 9, lost 1 life and went out", "Ann won the match"]
    assert "hand 1" not in scat("replay match.jsonl --hands 2")[1]


def test_a_seat_is_told_no_hidden_card_before_the_showdown(scat):
    before, after = scat("replay match.jsonl --seat 0 --hands 1")[1].split("hand 1 ended")
    assert all(card not in before and card in after for card in ("2H", "4C", "5H"))


def test_a_name_cannot_steer_the_terminal(scat):
    Path("odd.jsonl").write_text(json.dumps(MATCH | {"players": ["\x1b[2Ja", "[red]{0}%s"]}))
    assert scat("replay odd.jsonl")[1].startswith("game 1: ?[2Ja, [red]{0}%s\n")


def test_a_damaged_game_is_told_up_to_the_fault_and_the_others_stay_readable(scat):
    Path("bad.jsonl").write_text(f"{with_move(2, 2, [1, 'discard', 'AH'])}\n{json.dumps(MATCH)}\n")
    status, output, errors = scat("replay bad.jsonl")
    assert status == 2 and output.endswith("   1  Zoë took 4S\n")
    assert errors.startswith("error: bad.jsonl, line 1, hand 2, move 2 (seat 1: discard AH): that is illegal")
    assert scat("replay bad.jsonl --game 2")[1].endswith("Ann won the match\n")
    assert scat("replay bad.jsonl --gif bad.gif")[0] == 2 and not Path("bad.gif").exists()


def test_a_gif_has_each_deal_move_and_showdown(scat):
    assert scat("replay match.jsonl --seat 1 --gif out/match.GIF")[0] == 0
    (record,) = read_records("match.jsonl")
    expected = list(record_frames(record, 1, range(1, 3)))
    assert [time for _, time in expected] == [1000, 1000, 500, 2500, 1000, 500, 1000, 500, 2500]
    with Image.open("out/match.GIF") as gif:
        assert gif.info["loop"] == 0
        for frame, (pixels, time) in zip(ImageSequence.Iterator(gif), expected, strict=True):
            assert frame.info["duration"] == time
            assert np.abs(np.asarray(frame.convert("RGB"), np.int16) - pixels).mean() < 2


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("replay none.jsonl", "there is no record file at none.jsonl"),
        ("replay empty.jsonl", "empty.jsonl holds 0 games"),
        ("replay match.jsonl --game 2", "holds 1 game, so there is no game 2"),
        ("replay match.jsonl --game 0", "--game must be a whole number of at least 1"),
        ("replay match.jsonl --hands 3-4", "has 2 hands, so there is no hand 3"),
        ("replay match.jsonl --seat 2", "--seat must be a whole number from 0 to 1"),
        ("replay match.jsonl --gif match.jsonl", "ends in .gif"),
        ("evaluate greedy --record match.jsonl --json ./match.jsonl", "both name"),
        ("evaluate greedy --record .", "is a folder"),
        ("evaluate greedy --record match.jsonl --games 0", "games must be"),
        ("evaluate gredy --record new.jsonl", "unknown agent"),
    ],
)
def test_bad_input_is_named_and_no_file_changes(scat, command, message):
    Path("empty.jsonl").touch()
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, _, errors = scat(command)
    assert status == 2 and message in errors
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_manuals_example_is_a_legal_record_and_its_code_runs(scat):
    Path("example.jsonl").write_text(
        json.dumps(json.loads(re.search(r"```json\n(.*?)```", PAGE, re.DOTALL)[1]))
    )
    assert f"```text\n{scat('replay example.jsonl')[1]}```" in PAGE
    names = {}
    for block in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(block, names)
    assert len(names["observations"]) == len(names["actions"]) > 0
