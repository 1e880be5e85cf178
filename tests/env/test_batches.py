"""What the batched envs offer beyond one table: compact observations, views, time limits and threads."""

import copy
import gc
import pickle
import threading

import gymnasium as gym
import numpy as np
import pytest
from driving import picks
from stable_baselines3 import PPO

from scat_agents import load
from scat_env import PASS, SMALL_GAMES, AllSeatsEnv, Game, Rules, expand_observations, scat_v0
from scat_env.envs.spaces import recorded_layout
from scat_env.observation import LAYOUTS, layout_named
from scat_env.sb3 import ScatVecEnv

ODD_RULES = [
    {},
    {"num_players": 9, "lives": 1000, "knock_penalty": 7, "max_turns": 999, "stock_out": "reshuffle"},
    {"num_players": 3, "three_of_a_kind": 30.5, "straight_flush": True, "min_knock": 21, "throw_down": True},
    {"rules": "small", "stock_out": "redeal", "stand_pat": True},
]


@pytest.mark.parametrize("memory", [True, False, "recall", "last-hand"])
@pytest.mark.parametrize("options", ODD_RULES)
def test_compact_observations_expand_to_exactly_the_floats(options, memory):
    plain, compact = (AllSeatsEnv(20, memory=memory, compact=flag, **options) for flag in (False, True))
    floats, packed = plain.reset(seed=1), compact.reset(seed=1)
    for _ in range(50):
        assert packed.observations[0] in compact.single_observation_space
        assert np.array_equal(expand_observations(packed.observations, memory), floats.observations)
        actions = picks(floats.observations)
        floats, packed = plain.step(actions), compact.step(actions)
    assert packed.observations.nbytes < 0.3 * floats.observations.nbytes


def test_every_batched_env_is_compact_to_its_final_observations():
    import torch

    options = {"episode": "hand", "compact": True}
    vector = gym.make_vec("Scat-v0", 30, autoreset_mode="same_step", **options)
    sb3, plain = ScatVecEnv(30, seed=0, **options), ScatVecEnv(30, seed=0, episode="hand")
    assert np.array_equal(vector.reset(seed=0)[0], sb3.reset())
    floats, finals = plain.reset(), 0
    for _ in range(10):
        actions = picks(floats)
        (floats, _, ended, infos), (packed, *_, packed_infos) = plain.step(actions), sb3.step(actions)
        observations, *_, info = vector.step(actions)
        assert np.array_equal(observations, packed) and observations in vector.observation_space
        tensors = expand_observations(torch.from_numpy(packed).reshape(5, 6, -1))
        np.testing.assert_allclose(tensors.reshape(30, -1), floats, rtol=2e-7)
        for row in np.flatnonzero(ended):
            for final in (info["final_obs"][row], packed_infos[row]["terminal_observation"]):
                assert np.array_equal(expand_observations(final), infos[row]["terminal_observation"])
            finals += 1
    assert finals > 20


def test_only_compact_observations_are_expanded():
    with pytest.raises(ValueError, match="uint8, not float32"):
        expand_observations(np.zeros((2, 455), np.float32))
    with pytest.raises(ValueError, match="check its options"):
        expand_observations(AllSeatsEnv(1, memory=False, compact=True).reset().observations)


@pytest.mark.parametrize("memory, name", [(True, "standard-v0"), (False, "no-memory-v0")])
def test_a_space_keeps_its_layout_through_a_pickle(memory, name):
    space = pickle.loads(pickle.dumps(gym.make("Scat-v0", num_players=4, memory=memory).observation_space))
    assert recorded_layout(space) is LAYOUTS[name] and LAYOUTS[name].players_for(space.shape[0]) == 4
    with pytest.raises(ValueError, match="unknown observation layout 'standard-v9'"):
        layout_named("standard-v9")


def test_views_are_those_of_the_seats_to_move():
    vector, sb3, seats = (
        gym.make_vec("ScatHand-v0", 20),
        ScatVecEnv(20, seed=0),
        AllSeatsEnv(20, num_players=3),
    )
    for env in (vector, sb3, seats):
        with pytest.raises((RuntimeError, gym.error.ResetNeeded), match=r"reset\(\) before views"):
            env.views()
    shown = [vector.reset(seed=0)[0], sb3.reset(), seats.reset(seed=0).observations]
    kept = seats.views()
    first, forced_passes = list(kept), 0
    for _ in range(12):
        for env, observations in zip((vector, sb3, seats), shown, strict=True):
            assert np.array_equal(env.views().observations(), observations)
        forced_passes += sum(view.legal_actions == (PASS,) for view in vector.views())
        turns = seats.step(picks(shown[2]))
        shown = [vector.step(picks(shown[0]))[0], sb3.step(picks(shown[1]))[0], turns.observations]
        assert np.array_equal(seats.views().seats, turns.seats)
    assert forced_passes and list(kept) == first


def test_turns_tell_when_a_hand_ended_and_who_is_in():
    env, games = (
        AllSeatsEnv(8, num_players=4, lives=1),
        [Game(Rules(num_players=4, lives=1), n) for n in range(8)],
    )
    turns, hands, outs = env.reset(seed=0), 0, 0
    assert not turns.hand_ended.any()
    for _ in range(150):
        actions = picks(turns.observations)
        turns = pickle.loads(pickle.dumps(env.step(actions)))._replace()
        _, _, _, _, terminated = turns
        for row, game in enumerate(games):
            before = game.view(0).hands
            game.step(actions[row])
            assert turns.hand_ended[row] == (game.view(0).hands > before)
            if terminated[row]:
                game.reset()
            assert tuple(turns.in_game[row]) == game.view(0).in_game
        hands, outs = hands + (turns.hand_ended & ~terminated).sum(), outs + (~turns.in_game).sum()
    assert hands and outs


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_time_limit_truncates_as_gymnasiums_own_does(mode):
    native = gym.make_vec("ScatHand-v0", 12, max_episode_steps=3, autoreset_mode=mode)
    own = gym.make_vec("ScatHand-v0", 12, "sync", {"autoreset_mode": mode}, max_episode_steps=3)
    observations, cuts = native.reset(seed=3)[0], 0
    own.reset(seed=3)
    for _ in range(20):
        actions = picks(observations)
        (*ours, info), (*theirs, their_info) = native.step(actions), own.step(actions)
        assert all(map(np.array_equal, ours, theirs))
        for row in np.flatnonzero(their_info.get("_final_obs", [])):
            assert np.array_equal(info["final_obs"][row], their_info["final_obs"][row])
        observations, cuts = ours[0], cuts + (ours[3] & ~ours[2]).sum()
    assert cuts > 10
    with pytest.raises(ValueError, match="max_episode_steps must be"):
        gym.make_vec("Scat-v0", 2, max_episode_steps=0)


def test_call_and_attributes_answer_as_gymnasiums_own_do():
    native, own = (gym.make_vec("Scat-v0", 3, mode, render_mode="ansi") for mode in (None, "sync"))
    for envs in (native, own):
        envs.reset(seed=0)
        envs.set_attr("label", ["a", "b", "c"])
    assert np.array_equal(native.call("action_masks"), own.call("action_masks"))
    for name in ("view", "render", "rules", "label", "observation_space", "action_space", "render_mode"):
        assert native.call(name) == native.get_attr(name) == own.get_attr(name)
    with pytest.raises(AttributeError, match="did you mean 'action_masks'"):
        native.call("action_mask")
    with pytest.raises(AttributeError, match="fixed when it is made"):
        native.set_attr("opponents", "expert")
    with pytest.raises(ValueError, match="2 values were given for 3 envs"):
        native.set_attr("label", [1, 2])


def test_the_sb3_env_keeps_its_frame_rate():
    assert ScatVecEnv(1).metadata["render_fps"] == gym.make("Scat-v0").metadata["render_fps"]


def test_a_game_is_asked_for_by_its_name_or_its_rules():
    small, three = SMALL_GAMES["small"], Rules(num_players=3, episode="hand")
    assert AllSeatsEnv(2, rules="small").rules == ScatVecEnv(2, rules="Small").rules == small
    assert Game("small").rules == scat_v0.env(rules=small).rules == small
    assert (
        gym.make("Scat-v0", rules="small").unwrapped.rules == gym.make_vec("ScatSmall-v0", 2).rules == small
    )
    assert gym.make("ScatHand-v0", rules=Rules(num_players=3)).unwrapped.rules == three
    assert gym.make("ScatTiny-v0", episode="match").unwrapped.rules.reward == "win"
    assert AllSeatsEnv(2, rules=three, lives=5).rules == Rules(num_players=3, episode="hand", lives=5)
    with pytest.raises(ValueError, match="did you mean 'small'"):
        AllSeatsEnv(2, rules="smal")


def test_threads_change_no_game_and_end_with_their_env():
    gc.collect()
    before = threading.active_count()
    alone, shared = (gym.make_vec("Scat-v0", 333, opponents="expert", threads=count) for count in (1, 3))
    observations = alone.reset(seed=0)[0]
    shared.reset(seed=0)
    assert threading.active_count() == before + 2
    for step in range(80):
        actions = (observations[:, -57:] * (1 + np.arange(57) * step % 7)).argmax(axis=1)
        ours, theirs = alone.step(actions), shared.step(actions)
        assert all(map(np.array_equal, ours[:4], theirs[:4]))
        observations = ours[0]
        if step == 40:
            shared = copy.deepcopy(shared)
    del shared
    gc.collect()
    assert threading.active_count() == before


def recalled(view):
    """The pieces that `memory="recall"` adds, worked out from the view's history."""

    def card_flags(card):
        return [0] * 17 if card is None else [*np.eye(4)[card // 13], *np.eye(13)[card % 13]]

    turns = []
    for move in view.history:
        if move.action < 52:
            turns[-1][1] = move.card
        else:
            turns.append([move.action, None])
    begun = view.turn + (view.phase == "discard")  # the moves before those were blind, or showed a 31
    flags = card_flags(view.upcard)
    for start, card in (turns[::-1][:begun] + [(None, None)] * 6)[:6]:
        flags += [start == action for action in (52, 53, 54, PASS)] + card_flags(card)
    return flags


@pytest.mark.parametrize("options", ODD_RULES)
def test_recall_puts_the_latest_turns_before_the_standard_vector(options):
    envs = gym.make_vec("Scat-v0", 6, memory="recall", opponents="random", **options)
    observations = envs.reset(seed=0)[0]
    for _ in range(40):
        views = envs.views()
        assert np.array_equal(observations, views.observations("recall"))
        assert np.array_equal(observations[:, 143:], views.observations())
        assert observations[:, :143].tolist() == list(map(recalled, views))
        observations = envs.step(picks(observations))[0]
    aec = scat_v0.env(memory="recall", **options)
    aec.reset(seed=0)
    seen, view = aec.last()[0], aec.view(aec.agent_selection)
    assert seen in aec.observation_space("player_0") and seen["observation"][:143].tolist() == recalled(view)
    assert tuple(np.flatnonzero(seen["action_mask"])) == view.legal_actions


def test_a_model_of_compact_observations_is_refused_by_name():
    envs = ScatVecEnv(2, memory=False, compact=True)  # as long as the floats of four players
    with pytest.raises(ValueError, match=r"PPO cannot be played: .*compact=True"):
        load(PPO("MlpPolicy", envs, n_steps=32))
