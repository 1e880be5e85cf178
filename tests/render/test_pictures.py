"""What the pictures and the text show, and what they hide."""

import copy
import itertools
import random

import gymnasium as gym
import numpy as np
import pygame
import pytest

from scat_env import DRAW_STOCK, KNOCK, PASS, TAKE_DISCARD, Game, Rules, parse_card, scat_v0
from scat_env.render import SHOWDOWN_FRAMES
from scat_env.render import picture as layout
from scat_env.render.picture import Window, draw_picture, pixels
from scat_env.render.sprites import card_chip, card_sprite
from scat_env.render.text import sight_of
from scat_env.sb3 import ScatVecEnv

FRAME = (640, 1024, 3)
DECK = ["KS", "2H", "QS", "3D", "9S", "4C", "7H", "5H"]  # seat 0 is dealt 29, and moves first
LOST_BY_SEAT_1 = (KNOCK, DRAW_STOCK, parse_card("3D"))


def played(actions=(), deck=DECK, **options):
    env = scat_v0.raw_env(**{"render_mode": "rgb_array"} | options)
    env.reset(seed=0, options={"deck": deck, "dealer": env.rules.num_players - 1})
    for action in actions:
        env.step(action)
    return env


def picture(game, showdown, seat=None):
    return pixels(draw_picture(sight_of(game, seat), showdown))


@pytest.mark.parametrize("players", range(2, 10))
def test_seats_lie_within_the_picture_and_clear_of_each_other(players):
    areas = [place.cards.union(place.plate) for place in layout.places(players)]
    assert len(areas) == players
    assert all(layout.ROOM.contains(area) for area in areas)
    assert not any(one.colliderect(other) for one, other in itertools.combinations(areas, 2))


@pytest.mark.parametrize(
    "options",
    [
        {"lives": 1, "throw_down": True, "three_of_a_kind": 30.5},
        {"num_players": 9, "lives": 1, "free_ride": False, "render_seat": 8},
        {"num_players": 3, "lives": 1000, "episode": "hand", "suits": 2, "ranks": "A 9 10 J Q K"},
    ],
    ids=str,
)
def test_every_move_changes_the_frame_and_none_its_size(options):
    env, chance = scat_v0.raw_env(render_mode="rgb_array", **options), random.Random(0)
    env.reset(seed=0)
    frame = env.render()
    while actions := env.view(env.agent_selection).legal_actions:
        env.step(chance.choice(actions))
        before, frame = frame, env.render()
        assert (frame.shape, frame.dtype) == (FRAME, np.uint8)
        assert not np.array_equal(before, frame)


@pytest.mark.parametrize("draw", [lambda card: card_sprite(card, 54), card_chip], ids=["table", "panel"])
def test_no_two_cards_look_alike(draw):
    assert len({pygame.image.tobytes(draw(card), "RGBA") for card in [*range(52), None]}) == 53


@pytest.mark.parametrize("mode", ["rgb_array", "ansi"])
@pytest.mark.parametrize(("players", "seat"), [(2, 1), (3, 0), (9, 4)])
def test_a_seat_is_shown_nothing_of_the_cards_that_it_cannot_know(mode, players, seat):
    """Seat 0 draws and throws that card, and seat 1 draws. Only cards hidden from the seat differ."""
    deck = random.Random(players).sample(range(52), 52)
    upcard, first_draw, second_draw = range(3 * players, 3 * players + 3)
    seen = {*range(seat, upcard, players), upcard, first_draw, *[second_draw] * (seat == 1)}
    hidden = [place for place in range(52) if place not in seen]
    other = deck.copy()
    for place, source in zip(hidden, reversed(hidden), strict=True):
        other[place] = deck[source]
    actions = [DRAW_STOCK, deck[first_draw], DRAW_STOCK]

    def frames(cards, render_seat):
        options = {"num_players": players, "render_mode": mode, "render_seat": render_seat}
        env = played(deck=cards, **options)
        return [env.render()] + [env.step(action) or env.render() for action in actions]

    assert all(map(np.array_equal, frames(deck, seat), frames(other, seat)))
    assert not any(map(np.array_equal, frames(deck, None), frames(other, None)))


def test_a_seats_sight_holds_only_what_its_view_does():
    game, chance = Game(Rules(num_players=4, throw_down=True, lives=1), 3), random.Random(3)
    while game.to_move is not None:
        for seat in range(4):
            sight, view = sight_of(game, seat), game.view(seat)
            for holder, cards in enumerate(sight.cards):
                face_up = tuple(card for card in cards if card is not None)
                assert face_up == (view.hand if holder == seat else view.known[holder])
                assert len(cards) == len(game.cards[holder])
        game.step(PASS if view.phase == "throw_down" else chance.choice(game.legal_actions))


def test_a_seat_sees_the_next_deal_beside_a_showdown_but_not_its_rivals_cards():
    game = played(LOST_BY_SEAT_1)._game
    other = game.copy()
    spare = game.stock[:3]
    other._tables["seats"]["hand"][0, 1] = sum(1 << card for card in spare)
    assert np.array_equal(picture(game, True, 0), picture(other, True, 0))
    assert not np.array_equal(picture(game, True, 1), picture(other, True, 1))


def test_text_hides_what_the_seat_cannot_see():
    text = played([TAKE_DISCARD], render_mode="ansi", render_seat=1).render()
    assert "?? ?? ?? 7H" in text and "2H 3D 4C" in text
    assert "?? ?? ??" in played(render_mode="ansi", render_seat=0, throw_down=True).render().splitlines()[1]


def test_a_match_shows_the_showdown_until_the_next_move():
    env = played(LOST_BY_SEAT_1)
    assert np.array_equal(env.render(), picture(env._game, True))
    env.step(DRAW_STOCK)
    assert np.array_equal(env.render(), picture(env._game, False))
    text = played(LOST_BY_SEAT_1, render_mode="ansi").render()
    assert "hand 1 ended: player_0 knocked" in text and "2H 5H 4C  scored 7, lost 1 life" in text


def test_a_learner_sees_the_showdown_although_opponents_have_played_on():
    env = gym.make("Scat-v0", render_mode="rgb_array", render_seat=0).unwrapped
    env.reset(seed=0, options={"deck": DECK, "dealer": 1})
    env.step(KNOCK)
    assert env.view().hands == 1 and env.view().history
    assert np.array_equal(env.render(), picture(env._tables.game(0), True, 0))


def test_a_window_dwells_once_on_the_showdown_and_then_shows_the_deal(monkeypatch):
    shown = []
    monkeypatch.setattr(Window, "show", lambda _, surface, frames=1: shown.append((pixels(surface), frames)))
    env = played(LOST_BY_SEAT_1, render_mode="human")
    env.render()
    assert [frames for _, frames in shown] == [1, 1, 1, SHOWDOWN_FRAMES, 1, 1]
    assert np.array_equal(shown[3][0], picture(env._game, True))
    assert np.array_equal(shown[4][0], picture(env._game, False))


def test_a_game_goes_on_when_its_window_is_closed(monkeypatch):
    monkeypatch.setattr("scat_env.render.RENDER_FPS", 10_000)
    env = played(render_mode="human")
    assert pygame.display.get_surface().get_size() == layout.SIZE
    assert copy.deepcopy(env).view("player_0") == env.view("player_0")
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    env.step(KNOCK)
    env.step(DRAW_STOCK)
    assert not pygame.display.get_init()
    env.close()


def test_a_forfeited_game_can_be_drawn():
    env = scat_v0.env(render_mode="rgb_array", render_seat=1)
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="forfeits"):
        env.step(PASS)
    assert env.render().shape == FRAME


@pytest.mark.parametrize("name", ["", "\0\n", "\u0301", "W" * 5000, "名前 🂡 \ud800"], ids=range(5))
def test_any_name_can_be_drawn(name):
    sight = sight_of(played(LOST_BY_SEAT_1)._game, None, [name, "other"])
    assert all(draw_picture(sight, showdown).get_size() == layout.SIZE for showdown in (False, True))


def test_batched_envs_draw_the_same_pictures():
    options = {"render_mode": "rgb_array", "render_seat": 1, "num_players": 3}
    single, vector, sb3 = (
        gym.make("Scat-v0", **options),
        gym.make_vec("Scat-v0", 2, **options),
        ScatVecEnv(2, seed=4, **options),
    )
    single.reset(seed=5)
    vector.reset(seed=4)
    sb3.reset()
    assert np.array_equal(single.render(), vector.render()[1])
    assert np.array_equal(single.render(), sb3.get_images()[1])


@pytest.mark.parametrize("seat", [2, -1, "player_0", True])
def test_a_seat_that_is_not_at_the_table_is_refused(seat):
    with pytest.raises(ValueError, match="render_seat must be a whole number from 0 to 1"):
        scat_v0.env(render_mode="rgb_array", render_seat=seat)


def test_gymnasium_records_a_video(tmp_path):
    moviepy = pytest.importorskip("moviepy")
    env = gym.wrappers.RecordVideo(gym.make("ScatHand-v0", render_mode="rgb_array"), str(tmp_path / "videos"))
    env.reset(seed=0, options={"deck": DECK, "dealer": 1})
    env.step(KNOCK)
    last = env.unwrapped.render()
    env.close()
    with moviepy.VideoFileClip(tmp_path / "videos" / "rl-video-episode-0.mp4") as clip:
        frames = list(clip.iter_frames())
    assert len(frames) == 2
    assert np.abs(frames[-1].astype(int) - last).mean() < 5
