"""The recorded games replay to the letter. README.md here says what to do when they do not."""

import json
import re

import pytest
from record_playthroughs import FOLDER, GAMES, playthrough


@pytest.mark.parametrize("name", GAMES)
def test_replay_gives_the_recorded_text(name):
    text = (FOLDER / f"{name}.txt").read_text(encoding="utf-8")
    seed, options = re.match(r"seed (\d+)\noptions (.*)", text).groups()
    assert (int(seed), json.loads(options)) == GAMES[name]
    moves = map(int, re.findall(r"^move (\d+)", text, re.MULTILINE))
    assert playthrough(name, lambda legal: next(moves)).splitlines() == text.splitlines()


def test_every_recording_is_replayed():
    assert {path.stem for path in FOLDER.glob("*.txt")} == set(GAMES)
