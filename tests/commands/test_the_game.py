"""Every command and function finds its game by one rule, whatever the order of the agents."""

import json
from pathlib import Path

import pytest

from scat_agents import Mixture, PolicyAgent, load
from scat_agents.commands import main
from scat_agents.evaluation import compare, evaluate
from scat_env import SMALL_GAMES

BOT = """
from scat_env import SMALL_GAMES
class Bot:
    def __init__(self, game):
        self.trained_rules = SMALL_GAMES[game]
    def act(self, view):
        return view.legal_actions[-1]
"""
TINY, SMALL = "bot.py:Bot:game=tiny", "bot.py:Bot:game=small"
COMMANDS = [
    "evaluate {} --against {} --games 2",
    "compare {} {} --games 2",
    "compare greedy {} --against {} --games 2",
    "review {} --against {} --model greedy --size 2",
    "tournament {} {} --games 100 --workers 0",
]


@pytest.fixture(autouse=True)
def in_a_folder_with_a_bot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bot.py").write_text(BOT)


@pytest.mark.parametrize("command", COMMANDS)
def test_agents_of_different_games_make_a_command_ask(capsys, command):
    for pair in ((TINY, SMALL), (SMALL, TINY)):
        assert main(command.format(*pair).split()) == 2
    first, second = capsys.readouterr().err.splitlines()
    assert first == second and "different games" in first and "--game" in first


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("pair", [(TINY, "champion"), ("champion", TINY), (SMALL, f"{TINY} --game tiny")])
def test_the_game_is_the_one_asked_for_or_else_the_one_trained_for(capsys, command, pair):
    agents, _, flag = " ".join(pair).partition(" --")
    assert main([*command.format(*agents.split()).split(), *(f"--{flag}".split() if flag else [])]) == 0
    assert "ranks=A 3 7 9" in capsys.readouterr().out


@pytest.mark.parametrize("measure", [evaluate, compare])
def test_the_functions_follow_the_same_rule(measure):
    assert measure("champion", TINY, games=2).rules == SMALL_GAMES["tiny"]
    with pytest.raises(ValueError, match="different games"):
        measure(SMALL, TINY, games=2)


def test_a_search_has_the_game_of_its_prior():
    assert evaluate(load("search", prior=load(TINY), budget=8), games=2).rules == SMALL_GAMES["tiny"]


def test_a_mixture_of_agents_of_different_games_asks():
    members = [PolicyAgent(lambda seen: seen[:, -57:], rules=game) for game in ("tiny", "small")]
    assert evaluate(Mixture([members[0], "champion"]), games=2).rules == SMALL_GAMES["tiny"]
    with pytest.raises(ValueError, match="different games"):
        evaluate(Mixture(members), games=2)


def test_namesakes_go_by_their_specs_in_a_comparison():
    for file in ("a.py", "b.py"):
        Path(file).write_text("class Bot:\n    def act(self, view): return view.legal_actions[0]")
    assert main(["compare", "a.py:Bot", "b.py:Bot", "--games", "2", "--json", "out.json"]) == 0
    written = json.loads(Path("out.json").read_text())
    assert (written["a"], written["b"]) == ("a.py:Bot", "b.py:Bot")


def test_an_agent_may_give_its_game_by_name():
    class Named:
        trained_rules = "tiny"

        def act(self, view):
            return view.legal_actions[0]

    assert evaluate(Named(), TINY, games=2).rules == SMALL_GAMES["tiny"]


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--players 2 --rule num_players=3", 2),
        ("--rule episode=match --episode hand", 2),
        ("--rule episode=Match --episode match", 0),
    ],
)
def test_a_flag_and_a_rule_must_agree(capsys, flags, status):
    assert main(f"evaluate greedy --against random --games 2 {flags}".split()) == status
    assert ("disagree" in capsys.readouterr().err) == bool(status)


def test_a_table_named_in_parts_is_seated_whole(capsys):
    assert main(["evaluate", "greedy", "--table", "random", "--table", "expert", "--games", "3"]) == 0
    assert "random + expert" in capsys.readouterr().out
