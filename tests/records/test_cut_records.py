"""A full disk or a kill costs only the game that was being written, and a line's length has a limit."""

import errno
import json
import warnings
from dataclasses import replace
from pathlib import Path

import pytest
from test_records import MATCH

from scat_env.records import read_records
from scat_env.records.files import CutShort, RecordFile, parse_line, record_line

GAME = parse_line(json.dumps(MATCH | {"players": ['Zoë "\\', "\udc80"]}), "whole")
LINE = record_line(GAME)
CUT = LINE[:200]


def test_a_line_is_known_as_cut_wherever_it_stops():
    for length in range(1, len(LINE) - 1):
        with pytest.raises(CutShort):
            parse_line(LINE[:length].rstrip(), "cut")


@pytest.mark.parametrize("typo", [('"upcard":', '"upcard"'), ("true", "ture"), ("}\n", "}}")], ids=range(3))
def test_a_typing_mistake_is_not_taken_for_a_cut(tmp_path, typo):
    (tmp_path / "games").write_text(LINE.replace(*typo))
    with pytest.raises(ValueError, match="line 1: not JSON"):
        list(read_records(tmp_path / "games"))


@pytest.mark.parametrize(
    ("text", "whole", "line"),
    [
        ("{", 0, 1),
        (CUT, 0, 1),
        (f"{CUT}\n{CUT}", 0, 2),
        (LINE + CUT, 1, 2),
        (LINE + CUT + "\0" * 99, 1, 2),
        (f"{LINE}{CUT}\n{LINE}", 2, 2),
        (CUT + LINE, 1, 1),
    ],
    ids=["one byte", "first", "twice", "last", "zeros", "middle", "joined"],
)
def test_a_cut_game_hides_no_other_and_is_reported(tmp_path, text, whole, line):
    file = tmp_path / "games"
    file.write_text(text)
    with warnings.catch_warnings(record=True, action="always") as told:
        RecordFile(str(file)).add([GAME])
    assert [f"line {line}: this game was cut" in str(w.message) for w in told] == [True] * (text[-1] != "\n")
    assert file.read_text().startswith(text)
    with pytest.warns(UserWarning, match="cut short.*skipped") as told:
        assert list(read_records(file)) == [GAME] * (whole + 1)
    assert f"line {line}:" in str(told[-1].message)


def test_a_cut_made_by_another_process_spoils_no_later_game(tmp_path):
    records = RecordFile(tmp_path / "games")
    (tmp_path / "games").write_text(CUT)
    records.add([GAME])
    assert (tmp_path / "games").read_text() == f"{CUT}\n{LINE}"


@pytest.mark.parametrize("text", [json.dumps({"format": 1}, indent=1), f"{CUT}\nnotes"], ids=range(2))
def test_a_file_that_only_starts_like_a_record_is_not_added_to(tmp_path, text):
    (tmp_path / "other").write_text(text)
    with pytest.raises(ValueError, match="not a record"):
        RecordFile(tmp_path / "other")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_named():
    with pytest.raises(OSError, match="cannot add games to /dev/full") as raised:
        RecordFile("/dev/full").add([GAME])
    assert raised.value.errno == errno.ENOSPC


def test_replay_skips_a_cut_game_and_keeps_the_numbers(scat):
    Path("cut.jsonl").write_text(f"{CUT}\n{LINE}")
    with pytest.warns(UserWarning, match="line 1: this game was cut short"):
        assert scat("replay cut.jsonl --check")[:2] == (0, "1 game, all legal\n")
        assert scat("replay cut.jsonl")[1].startswith("game 2:")
    assert scat("replay cut.jsonl --game 2")[1].startswith("game 2:")
    status, _, errors = scat("replay cut.jsonl --game 1")
    assert status == 2 and "cut short" in errors


def test_the_limit_is_the_same_for_writing_and_reading(scat, monkeypatch):
    monkeypatch.setenv("SCAT_MAX_RECORD_MB", f"{(len(LINE) - 1) / 1e6:f}")
    longer = replace(GAME, players=(GAME.players[0] + "x", GAME.players[1]))
    records = RecordFile("games.jsonl")
    with pytest.warns(UserWarning, match="a game is left out.*SCAT_MAX_RECORD_MB"):
        records.add([longer, GAME])
    assert records.added == 1 and list(read_records("games.jsonl")) == [GAME]
    Path("long.jsonl").write_text(" " * 5_000 + record_line(longer) + LINE)
    assert "line 1: longer than the limit" in scat("replay long.jsonl")[2]
    assert scat("replay long.jsonl --game 2")[0] == 0


def test_an_endless_line_is_refused_at_the_usual_limit(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.write(CUT.encode())
        file.truncate(200_000_000)
    with pytest.raises(ValueError, match="line 1: longer than the limit of 128 MB"):
        next(read_records(tmp_path / "huge"))
