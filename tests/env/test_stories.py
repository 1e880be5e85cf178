"""The rules as short stories, among them the faults that other programs for this game have shipped."""

import pytest
from driving import play, stacked

from scat_env import (
    DRAW_STOCK,
    KNOCK,
    PASS,
    TAKE_DISCARD,
    THROW_DOWN,
    Game,
    Rules,
    observation_layout,
    parse_card,
    score,
)

LOW, ALSO_LOW, MIDDLE, HIGH = "2S 3H 5D", "3S 4H 5C", "KD 4D 7H", "KH QH 9S"
THIRTY_ONE, ALSO_THIRTY_ONE, ONE_SHORT = "AS KS QS", "AC JC 10C", "AS KS 2D"


def dealt(*hands, top="2C", stock="", pennies=None, **options):
    setup = stacked(*hands, top=top, stock=stock) | {"lives": pennies}
    return Game(Rules(num_players=len(hands), **options), 0, setup)


def result(game):
    last_hand = game.view(0).last_hand
    return last_hand and (last_hand.reason, last_hand.losses)


def draw_and_drop(game, turns=1):
    """Take turns that leave each hand as it was, and return the cards drawn."""
    drawn = []
    for _ in range(turns):
        held = game.cards[game.to_move]
        game.step(DRAW_STOCK)
        drawn += set(game.legal_actions) - set(held)
        game.step(drawn[-1])
    return drawn


@pytest.mark.parametrize(
    ("cards", "options", "points"),
    [
        ("KS 10S 4H", {}, 20),
        ("ks T♠ 4♥", {}, 20),
        ("7S 7H 7D", {}, 7),
        ("7S 7H 7D", {"three_of_a_kind": 30.5}, 30.5),
        ("AS 2S 3S", {"straight_flush": True}, 30),
        ("KS AS 2S", {"straight_flush": True}, 23),
        ("AS KS QS", {"straight_flush": True}, 31),
    ],
)
def test_known_scores(cards, options, points):
    assert score(cards.split(), **options) == points


def test_three_of_a_kind_goes_by_rank_not_point_value():
    assert score(["KS", "JH", "10D"], three_of_a_kind=30) == 10


def test_second_knock_is_refused():
    game = play(dealt(LOW, MIDDLE, HIGH), KNOCK)
    with pytest.raises(ValueError, match="knock"):
        game.step(KNOCK)


def test_knock_is_remembered_after_the_next_draw():
    game = dealt(LOW, MIDDLE, HIGH)
    draw_and_drop(game)
    draw_and_drop(play(game, KNOCK))
    assert (game.view(0).knocker, game.legal_actions) == (1, (DRAW_STOCK, TAKE_DISCARD))
    draw_and_drop(game)
    assert result(game) == ("knock", (1, 0, 0))


def test_knock_by_seat_0_is_a_knock():
    game = play(dealt(LOW, HIGH), KNOCK)
    assert game.view(1).knocker == 0
    draw_and_drop(game)
    assert result(game) == ("knock", (2, 0))


def test_knocker_tied_for_lowest_is_safe():
    game = dealt(LOW, ALSO_LOW, HIGH)
    draw_and_drop(play(game, KNOCK), 2)
    assert result(game) == ("knock", (0, 1, 0))


@pytest.mark.parametrize("holder", range(4))
def test_dealt_31_counts_in_every_seat(holder):
    hands = [LOW, ALSO_LOW, MIDDLE]
    hands.insert(holder, THIRTY_ONE)
    game = dealt(*hands)
    assert (game.to_move, game.legal_actions, result(game)) == (holder, (PASS,), None)
    assert result(play(game, PASS)) == ("thirty_one", tuple(int(seat != holder) for seat in range(4)))


def test_several_dealt_31_are_all_safe_and_the_first_from_the_dealer_shows():
    game = dealt(LOW, THIRTY_ONE, ALSO_THIRTY_ONE)
    assert game.to_move == 1
    assert result(play(game, PASS)) == ("thirty_one", (1, 0, 0))


def test_31_after_a_knock_costs_the_knocker_one_and_cuts_the_lap_short():
    game = play(dealt(LOW, ONE_SHORT, HIGH, top="JS"), KNOCK, TAKE_DISCARD, "2D")
    assert result(game) == ("thirty_one", (1, 0, 1))


def test_play_stops_at_the_discard_that_leaves_31():
    game = play(dealt(ONE_SHORT, HIGH, stock="QS", episode="hand"), DRAW_STOCK)
    assert result(game) is None
    assert (play(game, "2D").to_move, game.legal_actions, game.returns) == (None, (), (1, -1))
    with pytest.raises(ValueError, match="over"):
        game.step(DRAW_STOCK)


def test_card_taken_cannot_go_straight_back():
    assert parse_card("2C") not in play(dealt(LOW, HIGH), TAKE_DISCARD).legal_actions


def test_reshuffle_shuffles():
    orders = set()
    for seed in range(5):
        options = {"deck": range(52), "dealer": 0}
        game = Game(Rules(stock_out="reshuffle"), seed, options)
        pile = [game.view(0).top, *draw_and_drop(game, 45)]
        assert (game.view(0).top, game.view(0).buried) == (pile.pop(), ())
        again = draw_and_drop(game, 45)
        assert sorted(again) == sorted(pile)
        assert again not in (pile, pile[::-1])
        orders.add(tuple(again))
    assert len(orders) == 5


@pytest.mark.parametrize("stock_out", ["showdown", "reshuffle", "redeal"])
def test_players_who_never_knock_or_draw_do_not_play_for_ever(stock_out):
    game = dealt(LOW, HIGH, stock_out=stock_out, episode="hand")
    for _ in range(100):
        game.step(TAKE_DISCARD)
        game.step(game.legal_actions[0])
    assert (game.to_move, result(game)[0]) == (None, "max_turns")


def test_knock_on_the_last_turn_still_gets_its_lap():
    game = play(dealt(HIGH, LOW, max_turns=1), KNOCK)
    draw_and_drop(game)
    assert result(game) == ("knock", (0, 1))


@pytest.mark.parametrize(("free_ride", "winnings"), [(True, (0, 0)), (False, (1, -1))])
def test_last_penny(free_ride, winnings):
    game = dealt(HIGH, LOW, lives=1, free_ride=free_ride)
    draw_and_drop(play(game, KNOCK))
    assert (game.view(0).lives, game.view(0).in_game, game.returns) == ((1, 0), (True, free_ride), winnings)


def test_hand_that_would_put_everyone_out_costs_nothing():
    game = dealt(LOW, ALSO_LOW, pennies=[0, 0], max_turns=1)
    draw_and_drop(game)
    assert (result(game), game.view(0).dealer) == (("max_turns", (0, 0)), 0)


def test_throw_down_is_blind_and_ignores_min_knock():
    game = dealt(HIGH, LOW, throw_down=True, min_knock=21)
    assert game.view(0).hand == ()
    assert result(play(game, PASS, THROW_DOWN)) == ("throw_down", (0, 2))


def test_there_is_no_score_with_the_top_discard_while_the_pile_is_empty():
    view = play(dealt(LOW, HIGH), TAKE_DISCARD).view(1)
    assert view.top is None
    assert view.observation()[observation_layout()["score_with_top"]].tolist() == [0]


@pytest.mark.parametrize("ranks", ["A 9 10 K", "k, t, 9, a", ["A", 9, 10, "K"]], ids=str)
def test_ways_to_name_ranks(ranks):
    rules = Rules(ranks=ranks, suits=2)
    assert (rules.ranks, rules.deck) == (("A", "9", "10", "K"), (0, 8, 9, 12, 13, 21, 22, 25))


def test_cards_left_out_of_the_deck_stay_in_the_buried_plane_after_a_reshuffle():
    game = Game(Rules(ranks="2 3 4 5", suits=2, stock_out="reshuffle"), 0)
    draw_and_drop(game, 3)
    plane = game.view(0).observation()[observation_layout()["buried"]]
    assert (tuple((plane == 0).nonzero()[0]), game.view(0).buried) == (game.rules.deck, ())


def test_the_last_card_handed_in_waits_for_the_next_draw():
    game = dealt(LOW, HIGH, stock="4C 6C")
    game.draw_next("8D")
    game.draw_next("9D")
    play(game, TAKE_DISCARD, "2S")
    assert draw_and_drop(game.copy()) == draw_and_drop(game) == [parse_card("9D")]
    assert parse_card("8D") in game.stock


@pytest.mark.parametrize("card", ["2S", "KH", "2C"])
def test_a_card_handed_in_must_be_in_the_stock(card):
    with pytest.raises(ValueError, match=f"{card} is not in the stock"):
        dealt(LOW, HIGH).draw_next(card)


def test_no_card_can_be_handed_in_after_the_end():
    with pytest.raises(ValueError, match="the game is over"):
        play(dealt(THIRTY_ONE, HIGH, episode="hand"), PASS).draw_next("8D")
