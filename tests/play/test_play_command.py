"""`scat play`: through a real pseudo-terminal, and with its input piped."""

import io
import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from scat_agents.commands import main
from scat_env import DRAW_STOCK, SMALL_GAMES, Game, Rules, card_text
from scat_env.records import read_records

SCAT = "import sys; from scat_agents.commands import main; sys.exit(main())"
PATIENCE = 600  # seconds; a first run compiles the engine
BOTS = """
class Knocker:
    def act(self, view):
        return 54 if 54 in view.legal_actions else view.legal_actions[0]

class Cheat:
    def act(self, view):
        return 55
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bots.py").write_text(BOTS)


@pytest.fixture
def terminal():
    pexpect = pytest.importorskip("pexpect")
    if not hasattr(pexpect, "spawn"):
        pytest.skip("this system has no pseudo-terminals")
    children = []

    def start(arguments, **environment):
        child = pexpect.spawn(
            sys.executable,
            ["-c", SCAT, "play", *shlex.split(arguments)],
            env=os.environ | {"TERM": "xterm-256color", "PYTHONIOENCODING": "utf-8"} | environment,
            encoding="utf-8",
            codec_errors="replace",
            timeout=PATIENCE,
        )
        child.delaybeforesend, child.logfile_read = None, io.StringIO()
        children.append(child)
        return child

    yield start
    for child in children:
        child.close(force=True)


def finish(child):
    """The exit status, and all that was shown."""
    child.read()
    shown = child.logfile_read.getvalue()
    assert "Traceback" not in shown
    return child.wait(), shown


def test_a_person_plays_a_whole_match_by_the_hints(terminal):
    child = terminal("--players 3 --rule lives=1 --seed 4 --coach greedy --name '[b]Zoë' --record game.jsonl")
    child.expect_exact("> ")
    child.sendline("nonsense")
    child.expect_exact("is not a move")
    while child.expect_exact(["> ", "won the match"]) == 0:
        child.sendline("h")
        child.expect(r"greedy would(.*?)\r\n")
        advice = re.sub(r"\x1b\[[\d;]*m", "", child.match[1])
        child.expect_exact("> ")
        child.sendline(advice.lower())
    status, shown = finish(child)
    (record,) = read_records("game.jsonl")
    assert status == 0 and record.finished and record.players == ("[b]Zoë", "expert", "expert")
    assert shown.count("is not a move") == 1
    assert "[b]Zoë" in shown and "♠" in shown and "\x1b[" in shown


def test_no_color_leaves_no_escape_at_all(terminal):
    Path("odd.py").write_text("import readline\nfrom bots import Knocker\nKnocker.name = '\\x1b[2J'")
    child = terminal("--seed 1 --against odd.py:Knocker --coach odd.py:Knocker --hints", NO_COLOR="1")
    for typed in ("nonsense", "k", "quit"):
        child.expect_exact("> ")
        child.sendline(typed)
    status, shown = finish(child)
    assert status == 0 and "Hint: \\x1b[2J would" in shown and "hand 1 ended" in shown
    assert "\x1b" not in shown


# Readline notices a Ctrl-C that comes in the same instant as its prompt only at the next key.
@pytest.mark.parametrize(("keys", "expected"), [("\x03\n", 130), ("\x04", 0)], ids=["Ctrl-C", "Ctrl-D"])
def test_ctrl_c_and_ctrl_d_leave_cleanly_and_keep_the_game(terminal, keys, expected):
    child = terminal("--seed 1 --against greedy --record game.jsonl", PYTHONIOENCODING="ascii")
    child.expect_exact("> ")
    child.sendline("é")  # no ASCII
    child.expect_exact("is not a move")
    child.expect_exact("> ")
    child.sendline("d")
    child.expect(r"Discard .* > ")
    child.send(keys)
    status, shown = finish(child)
    (record,) = read_records("game.jsonl")
    assert status == expected and "You left the game." in shown
    assert not record.finished and record.hands[-1].moves[-1][:2] == (0, DRAW_STOCK)


@pytest.fixture
def play(monkeypatch, capsys):
    def run(arguments, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        status = main(["play", *shlex.split(arguments)])
        output, errors = capsys.readouterr()
        return status, output.translate(str.maketrans("♠♥♦♣", "SHDC")), errors

    return run


def test_adaptive_says_what_it_learned(play):
    status, output, _ = play("--against adaptive --hands 4 --seed 1", "k\n" * 4)
    assert status == 0 and "What adaptive learned of you in 4 hands, too few to be sure" in output
    assert (
        re.search(r"\n  You knocked in (75|100)% of the hands", output) and "  0% of your new cards" in output
    )
    assert re.search(r"It now knocks on \d+% of typical turns \(\d+% against a stranger\)", output)
    assert "no hand was finished" in play("--against adaptive --seed 2", "q\n")[1]
    assert play("--against adaptive --players 3 --seed 1", "q\n")[1].count("adapts only") == 1


def test_the_grandmaster_gives_the_hints(play):
    status, output, _ = play("--seed 1", "\n?\nh\n")
    assert status == 0 and "draw from the stock" in output
    assert re.search(r"Hint: grandmaster would (draw|take|knock)", output), output
    (reason,) = re.findall(r"Lives to expect from this hand: (.*)", output)
    values = [float(value) for value in re.findall(r"[+-]\d\.\d\d", reason)]
    assert len(values) == 3 and values == sorted(values, reverse=True) and "knock" in reason


@pytest.mark.parametrize("seed", range(5))
def test_no_hidden_card_is_shown_before_the_showdown(play, seed):
    _, output, _ = play(f"--players 4 --episode hand --seed {seed} --record game.jsonl", "k\nd\n")
    ((hand,),) = [record.hands for record in read_records("game.jsonl")]
    seen = {*hand.cards[0], hand.upcard}
    seen |= {move.card for move in hand.moves if move.seat == 0 or move.action == move.card} - {None}
    shown = re.findall(r"\b(?:10|[2-9AJQK])[SHDC]\b", output.split("hand 1 ended")[0])
    assert set(shown) == set(map(card_text, seen))


def test_a_match_is_played_out_after_the_person_has_gone_out(play):
    arguments = "--players 5 --against bots.py:Knocker --rule lives=1 --rule stand_pat=true --seed 2"
    status, output, _ = play(f"{arguments} --record game.jsonl", "k\np\n" * 50)
    (record,) = read_records("game.jsonl")
    assert status == 0 and record.finished and not record.hands[-1].cards[0]
    assert re.search(r"Knocker \d won the match", output)


def test_a_dealt_31_needs_no_typing(play):
    rules = Rules(ranks="A 10 J K", suits=2, episode="hand")
    seed = next(seed for seed in range(999) if Game(rules, seed).view(0).legal_actions == (56,))
    _, output, _ = play(f"--rule ranks='A 10 J K' --rule suits=2 --episode hand --seed {seed}")
    assert "had 31" in output and ">" not in output


def test_a_faulty_rival_ends_the_match_and_a_faulty_coach_does_not(play):
    status, output, errors = play(
        "--against bots.py:Cheat --coach bots.py:Cheat --hints --seed 1 --record game.jsonl", "k\n"
    )
    assert status == 2 and "agent 'Cheat' chose an illegal action 55" in errors
    assert len(list(read_records("game.jsonl"))) == 1
    status, output, _ = play("--against greedy --coach bots.py:Cheat --hints --seed 1", "d\n")
    assert status == 0 and output.count("No hint: agent 'Cheat'") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--against exprt", "did you mean 'expert'"),
        ("--coach nobody", "unknown agent 'nobody'"),
        ("--against greedy random --players 4", "names 2 agents, but a table of 4"),
        ("--players 10", "num_players must be"),
        ("--seed -1", "seed must be"),
        ("--record bots.py", "not a record"),
    ],
)
def test_bad_arguments_are_named_before_the_deal(play, arguments, message):
    status, output, errors = play(arguments)
    assert (status, output) == (2, "") and message in errors
    assert Path("bots.py").read_text() == BOTS


@pytest.mark.parametrize(("rule", "cost"), [("", "two lives"), ("--rule knock_penalty=1", "1 life")])
def test_the_help_says_what_a_failed_knock_costs(play, rule, cost):
    assert f"A knocker who is lowest alone loses {cost};" in play(f"--seed 1 {rule}", "?\n")[1]


def test_a_series_against_a_population_names_the_rival_only_afterwards(play):
    Path("rivals.py").write_text("MINE = {'greedy:knock_at=31': 1, 'greedy:knock_at=30': 1}")
    status, output, _ = play("--against rivals.py:MINE --hands 3 --seed 1 --record game.jsonl", "k\n" * 9)
    (record,) = read_records("game.jsonl")
    yours, rivals = map(sum, zip(*(hand.losses for hand in record.hands), strict=True))
    game, _, afterwards = output.partition("the series is over: ")
    assert (status, record.finished, len(record.hands)) == (0, True, 3)
    assert "Hand 3 of 3" in game and "greedy" not in game
    assert f"you lost {yours} li" in afterwards and f"rival lost {rivals} li" in afterwards
    assert f"rival was {record.players[1]}" in afterwards


TRAINED = """
from scat_env import SMALL_GAMES, Rules
class Bot:
    def __init__(self, game):
        self.trained_rules = SMALL_GAMES.get(game) or Rules(num_players=3, episode="hand", min_knock=game)
    def act(self, view):
        return view.legal_actions[0]
"""


@pytest.mark.parametrize(
    ("arguments", "rules"),
    [
        ("--against trained.py:Bot:game=tiny", SMALL_GAMES["tiny"]),
        ("--against trained.py:Bot:game=19", Rules(num_players=3, min_knock=19)),
        ("--against trained.py:Bot:game=tiny --game standard", Rules()),
        (
            "--against trained.py:Bot:game=19 --hands 2",
            Rules(num_players=3, episode="series", hands=2, min_knock=19),
        ),
        ("--against adaptive", Rules()),
    ],
)
def test_the_game_is_the_one_that_the_rival_was_trained_for(monkeypatch, arguments, rules):
    Path("trained.py").write_text(TRAINED)
    monkeypatch.setattr(sys, "stdin", io.StringIO("quit\n"))
    assert main(["play", *arguments.split(), "--seed", "1", "--record", "game.jsonl"]) == 0
    assert next(read_records("game.jsonl")).rules == rules


def test_a_person_is_not_taken_for_a_namesake(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("quit\n"))
    assert main(["play", "--name", "expert", "--players", "3", "--record", "game.jsonl"]) == 0
    assert next(read_records("game.jsonl")).players == ("expert", "expert #2", "expert #2")
