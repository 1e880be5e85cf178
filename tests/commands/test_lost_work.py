"""No command destroys a file of another kind, or loses its files because it cannot print."""

import contextlib
import io
import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scat_agents.commands import main
from scat_env.records import read_records

MADE = Path(__file__).parents[1] / "released" / "made"
WRITERS = {
    "results.json": "evaluate greedy --against random --games 2 --json",
    "games.jsonl": "evaluate greedy --against random --games 2 --record",
    "a GIF": f"replay {MADE.as_posix()}/games.jsonl --gif",
    "nothing, as a solution": "solve tiny --iterations 1 --out",
    "nothing, as a tournament": "tournament greedy random --games 100 --workers 0 --out",
}
OTHERS = ("games.jsonl", "models/ppo_mlp.zip", "export.safetensors", "own.py", "configs/ppo.toml")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("kind", "other"), [pair for pair in itertools.product(WRITERS, OTHERS) if pair[0] != pair[1]]
)
def test_an_output_leaves_a_file_of_another_kind_alone(capsys, kind, other):
    precious = shutil.copy(MADE / other, Path(other).name)
    Path("link.json").symlink_to(precious)
    for name in (precious, "link.json"):
        assert main([*WRITERS[kind].split(), name]) == 2
        assert name in capsys.readouterr().err
    assert Path(precious).read_bytes() == (MADE / other).read_bytes()


@pytest.mark.parametrize(("kind", "name"), [("results.json", "old.JSON"), ("a GIF", "old.gif")])
def test_an_output_replaces_a_file_with_its_own_suffix(kind, name):
    Path(name).write_text("old")
    assert main([*WRITERS[kind].split(), name]) == 0
    assert Path(name).read_bytes() != b"old"


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w", buffering=1) as pipe:
        yield pipe


@pytest.mark.parametrize(
    ("command", "last_file"),
    [
        ("evaluate greedy --against random --games 2 --json out", "out"),
        ("tournament greedy random --games 100 --workers 0 --out out", "out/report.html"),
        (f"train {MADE.as_posix()}/configs/mlp.toml --out out", "out/evaluation.json"),
    ],
    ids=["evaluate", "tournament", "train"],
)
def test_a_closed_pipe_costs_no_file(closed_pipe, command, last_file):
    with contextlib.redirect_stdout(closed_pipe):
        assert main(command.split()) == 141
    assert Path(last_file).stat().st_size


def test_a_game_that_nobody_sees_is_left_and_recorded(closed_pipe, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("d\n" * 99))
    with contextlib.redirect_stdout(closed_pipe), pytest.raises(SystemExit):  # rich's answer to it
        main(["play", "--seed", "1", "--record", "game.jsonl"])
    assert sys.stdin.tell() == 0 and len(list(read_records("game.jsonl"))) == 1


@pytest.mark.slow
def test_a_process_ends_quietly_on_a_closed_pipe(closed_pipe):
    command = [sys.executable, MADE.parents[2] / "evaluate.py", *WRITERS["results.json"].split()[1:], "out"]
    ended = subprocess.run(command, stdout=closed_pipe, stderr=subprocess.PIPE, text=True)
    assert ended.returncode == 141 and "pipe" not in ended.stderr.lower()
    assert json.loads(Path("out").read_text())["results"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_lost_to_a_full_disk_is_an_error_once_the_files_are_written(capsys):
    with contextlib.redirect_stdout(io.TextIOWrapper(io.FileIO("/dev/full", "w"), write_through=True)):
        assert main([*WRITERS["results.json"].split(), "out"]) == 2
    assert "No space left" in capsys.readouterr().err and Path("out").exists()


def test_a_name_that_the_terminal_cannot_show_costs_no_file():
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "ascii")) as narrow:
        assert main([*WRITERS["games.jsonl"].split(), "Zoë"]) == 0
    assert narrow.buffer.getvalue().rstrip().endswith(rb"added 2 games to Zo\xeb")


def test_a_file_is_guarded_by_whatever_path_leads_to_it():
    Path("notes").write_text("mine")
    assert main([*WRITERS["results.json"].split(), "new/../notes"]) == 2
    assert Path("notes").read_text() == "mine"


@pytest.mark.parametrize("reports", [["report.json", "report.html"], ["report.html"]])
def test_a_review_replaces_only_a_review(capsys, reports):
    review = ["review", "greedy", "--game=tiny", "--size=2", "--out"]
    assert (main([*review, "own"]), main([*review, "own"])) == (0, 0)
    Path("other").mkdir()
    for name in reports:
        shutil.copy(MADE / "tournament" / name, "other")
    assert main([*review, "other"]) == 2 and "no review's" in capsys.readouterr().err
    for name in reports:
        assert Path("other", name).read_bytes() == (MADE / "tournament" / name).read_bytes()
