"""What a person may type, and what they are told when it will not do."""

import re

import pytest

from scat_agents.commands.terminal.replies import HELP, HINT, QUIT, understand
from scat_env import DRAW_STOCK, KNOCK, PASS, TAKE_DISCARD, THROW_DOWN, Game, Rules, parse_card

DECK = ["10H", "2H", "QS", "3D", "10D", "4C", "7H", "5H"]


def view_after(*actions, **options):
    game = Game(Rules(**options), 0, {"deck": DECK, "dealer": 1})
    for action in actions:
        game.step(action)
    return game.view(game.to_move)


@pytest.mark.parametrize(
    "typed",
    [
        "10h",
        "TH",
        " th\r",
        "10♥",
        "10♥\ufe0f",
        "10 h",
        "\ufeff10H",
        "１０Ｈ",
        "discard 10h",
        "the Ten of Hearts.",
    ],
)
def test_a_card_however_it_is_typed(typed):
    assert understand(typed, view_after(DRAW_STOCK)) == parse_card("10H")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[(typed, DRAW_STOCK) for typed in ("d", "DRAW", "[d]", "draw from the stock")],
        *[(typed, TAKE_DISCARD) for typed in ("t", "take 7h", "7H", "take the top discard")],
        *[("k", KNOCK), ("Knock!", KNOCK), ("h", HINT), ("?", HELP), ("q", QUIT), ("exit", QUIT)],
    ],
)
def test_moves_and_requests(typed, meant):
    assert understand(typed, view_after()) == meant


def test_before_looking_t_throws_down():
    view = view_after(throw_down=True)
    assert [understand(typed, view) for typed in ("t", "throw-down", "p")] == [THROW_DOWN, THROW_DOWN, PASS]


@pytest.mark.parametrize(
    ("typed", "actions", "options", "message"),
    [
        ("fold", [], {}, "'fold' is not a move or a card"),
        ("...", [], {}, "is not a move or a card"),
        ("10h", [], {}, "Draw or take a card before you discard"),
        ("take 2h", [], {}, "2H is not the top discard"),
        ("p", [], {}, "You cannot pass now"),
        ("throw down", [], {}, "You have seen your cards"),
        ("k", [], {"min_knock": 17}, "You need 17 to knock"),
        ("d", [], {"throw_down": True}, "First throw down or pass"),
        ("k", [KNOCK], {}, "Somebody has knocked already"),
        ("k", [DRAW_STOCK], {}, "name one to discard"),
        ("as", [DRAW_STOCK], {}, "You do not hold AS"),
        ("q", [DRAW_STOCK], {}, "For a queen give its suit too"),
        ("7h", [TAKE_DISCARD], {}, "You just took 7H"),
    ],
)
def test_a_mistake_is_explained(typed, actions, options, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        understand(typed, view_after(*actions, **options))
