"""`evaluate.py`, and the agents that it can be given."""

import json
import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from sb3_contrib import MaskablePPO

from scat_agents.commands import main

BOT = """
class MyBot:
    def act(self, view):
        return view.legal_actions[-1]
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def results_of(*arguments):
    assert main(["evaluate", *arguments, "--json", "out.json"]) == 0
    return json.loads(Path("out.json").read_text())["results"]


def error_from(capsys, *arguments):
    try:
        status = main(["evaluate", *arguments])
    except SystemExit as exit:
        status = exit.code
    printed = capsys.readouterr()
    assert (status, printed.out, printed.err.count("\n")) == (2, "", 1)
    return printed.err


def test_the_script_prints_a_table_and_writes_json():
    script = Path(__file__).parents[2] / "evaluate.py"
    arguments = "expert --against random greedy --players 3 --episode match --games 100 --json a/b.json"
    printed = subprocess.run([sys.executable, script, *arguments.split()], capture_output=True, text=True)
    stored = json.loads(Path("a/b.json").read_text())
    assert (printed.returncode, stored["format"]) == (0, 1)
    for result, rival in zip(stored["results"], ("random", "greedy"), strict=True):
        assert (result["agent"], result["against"], result["games"]) == ("expert", rival, 102)
        assert result["ci95"][0] <= result["mean_reward"] <= result["ci95"][1]
        assert result["mean_reward"] == pytest.approx(1.5 * result["win_rate"] - 0.5)
        assert f"{result['mean_reward']:+.4f}" in printed.stdout


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_users_bot_plays_from_its_file(encoding, newline):
    Path("my bot.py").write_text(BOT, encoding=encoding, newline=newline)
    (result,) = results_of("my bot.py:MyBot", "--against", "greedy", "--games", "200")
    assert result["knock_rate"] > 0.9


def test_a_name_cannot_steer_the_terminal(capsys):
    Path("bot.py").write_text(BOT + r"    name = 'my\x1b[2Jbot\n'")
    (result,) = results_of("bot.py:MyBot", "--against", "bot.py:MyBot", "--games", "2")
    assert result["agent"] == "my\x1b[2Jbot\n"
    assert capsys.readouterr().out.count(r"my\x1b[2Jbot\n") == 2


def test_the_temperature_is_the_agents_alone():
    options = "--against", "champion:temperature=0", "--games", "200"
    (hot,) = results_of("champion", "--temperature", "50", *options)
    (by_spec,) = results_of("champion:temperature=50", *options)
    assert hot["ci95"] == by_spec["ci95"]
    assert hot["ci95"][1] < 0


def test_a_mixed_table_sets_the_number_of_players():
    (result,) = results_of("Expert", "--table", "greedy", "random", "--rule", "min_knock=19", "--games", "9")
    assert (result["rules"]["num_players"], result["rules"]["min_knock"]) == (3, 19)


def test_a_plain_sb3_model_plays_at_its_own_table_size_only(capsys):
    MaskablePPO("MlpPolicy", gym.make("scat_env:ScatHand-v0", num_players=3), n_steps=64).save("model.zip")
    assert results_of("model.zip", "--games", "30")[0]["rules"]["num_players"] == 3
    capsys.readouterr()
    assert "trained with num_players=3" in error_from(capsys, "model.zip", "--players", "4")
    Path("cut.zip").write_bytes(Path("model.zip").read_bytes()[:5_000])
    assert "cut.zip is not a whole model file" in error_from(capsys, "cut.zip")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("exprt", "did you mean 'expert'"),
        ("expert --against gredy", "did you mean 'greedy'"),
        ("greedy:knock=3", "did you mean 'knock_at'"),
        ("expert --players 10", "num_players"),
        ("expert --player 3", "did you mean '--players'"),
        ("expert --episode mtch", "choose from 'match'"),
        ("expert --rule min_knok=20", "did you mean 'min_knock'"),
        ("expert --games 0", "games"),
        ("expert --games many", "whole number"),
        ("expert --seed -1", "seed"),
        ("expert --threads 0", "threads"),
        ("expert --table greedy --players 3", "needs 2 rivals"),
        ("random --temperature 1", "random cannot be played with --temperature 1"),
        ("champion --temperature -1", "temperature"),
        ("champion --temperature nan", "temperature"),
        ("expert --json bot.py", "replaces only a .json file"),
        ("expert --json .", "is a folder"),
        ("runs/none", "no run folder or model file"),
        ("none.py:Bot", "no file none.py"),
        ("bot.py", "bot.py:MyBot"),
        ("bot.py:Mybot", "did you mean 'MyBot'"),
        ("broken.py:Bot", "SyntaxError"),
    ],
)
def test_bad_input_gets_one_clear_line(capsys, arguments, message):
    Path("bot.py").write_text(BOT)
    Path("broken.py").write_text("class Bot(")
    assert message in error_from(capsys, *arguments.split())


def test_json_goes_through_a_link_or_a_pipe():
    Path("out.json").symlink_to("target.json")
    assert results_of("greedy", "--games", "2") == json.loads(Path("target.json").read_text())["results"]
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    assert main(["evaluate", "greedy", "--games", "2", "--json", "pipe"]) == 0
    assert json.loads(os.read(reader, 65_536))["format"] == 1
    os.close(reader)
