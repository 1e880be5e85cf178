"""Ctrl-C, SIGTERM and an agent's error keep what was measured, and a full disk does not cost the figures."""

import json
import signal
from pathlib import Path

import pytest

from scat_agents.commands import main
from scat_agents.evaluation import compare, evaluate

BOT = """
import os, signal
moves = [0]
class Bot:
    def __init__(self, after=10**9, how="0"):
        self.after, self.how = after, how
        moves[0] = 0
    def act(self, view):
        moves[0] += 1
        if moves[0] == self.after:
            os.kill(os.getpid(), getattr(signal, self.how))
        return view.legal_actions[-1]
"""
ENDINGS = [("SIGINT", 130), ("SIGTERM", 130), ("no_such_signal", 2)]


@pytest.fixture(autouse=True)
def in_a_folder_with_a_bot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bot.py").write_text(BOT)


def read(file):
    return json.loads(Path(file).read_text())


@pytest.mark.parametrize(("how", "status"), ENDINGS)
def test_evaluate_keeps_its_finished_rivals_and_deals(capsys, how, status):
    command = f"evaluate greedy --against random bot.py:Bot:after=300,how={how} --games 2000 --json out.json"
    assert main(command.split()) == status
    whole, cut = read("out.json")["results"]
    assert whole["games"] == 2000 > cut["games"] > 0
    assert cut["ci95"] == list(evaluate("greedy", "bot.py:Bot", games=cut["games"]).ci95)
    assert f"{cut['mean_reward']:+.4f}" in capsys.readouterr().out


@pytest.mark.parametrize(("how", "status"), ENDINGS)
@pytest.mark.parametrize("rival", ["greedy", "expert"])
def test_compare_keeps_the_deals_that_both_have_played(capsys, rival, how, status):
    command = f"compare greedy bot.py:Bot:after=300,how={how} --against {rival} --json out.json"
    assert main(command.split()) == status
    cut = read("out.json")
    assert 0 < cut["games"] < 1000
    assert cut["ci95"] == list(compare("greedy", "bot.py:Bot", rival, games=cut["games"]).ci95)
    assert f"{cut['difference']:+.4f}" in capsys.readouterr().out


def test_a_sequential_comparison_keeps_its_latest_look():
    command = "compare bot.py:Bot:after=900,how=SIGTERM bot.py:Bot --until-decided --json out.json"
    assert main(command.split()) == 130
    assert (read("out.json")["games"], read("out.json")["looks"]) == (200, 1)
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    ("command", "file", "words"),
    [
        ("evaluate greedy --games 20 --json out.json", "out.json", "mean reward"),
        ("compare greedy random --games 20 --json out.json", "out.json", "is better"),
        ("review greedy --game tiny --size 4 --out out", "out/report.json", "cost in lives"),
        ("tournament greedy random --games 100 --workers 0 --out out", "out/report.json", "rating"),
    ],
)
def test_figures_are_printed_on_a_full_disk(capsys, command, file, words):
    Path("out").mkdir()
    Path("out/scat-tournament.json").write_text('{"format": 1}')
    Path(file).symlink_to("/dev/full")
    assert main(command.split()) == 2
    printed = capsys.readouterr()
    assert words in printed.out and "No space left" in printed.err
