"""What the libraries' wrappers and users expect of any env."""

import gymnasium as gym
import pytest
from driving import aec_step
from pettingzoo import AECEnv
from stable_baselines3.common.vec_env import DummyVecEnv

from scat_env import scat_v0
from scat_env.envs.gymnasium_private import boxes_like


@pytest.mark.parametrize(
    "cut", [["player_0", "player_1", "player_2"], ["player_1"], ["player_2", "player_0"]]
)
@pytest.mark.parametrize("seed", range(3))
def test_a_wrapper_may_truncate_any_of_the_agents(cut, seed):
    env, left = scat_v0.env(num_players=3), []
    env.reset(seed=seed)
    for turn, agent in enumerate(env.agent_iter(30)):
        observation, _, terminated, truncated, _ = env.last()
        assert not terminated
        left += [agent] * truncated
        env.step(None if truncated else int(observation["action_mask"].argmax()))
        if turn == 2:
            env.truncations |= dict.fromkeys(cut, True)
    assert not env.agents and sorted(left) == env.possible_agents, "nobody plays on without a seat's player"


def test_a_loop_that_forgets_to_step_is_told():
    env = scat_v0.env(episode="hand")
    env.reset(seed=0)
    with pytest.raises(AssertionError, match=r"takes step\(None\)"):
        for agent in env.agent_iter(1_000):
            if not env.terminations[agent]:
                aec_step(env)


def test_the_libraries_still_have_the_private_names_that_the_fronts_use():
    single = gym.make("Scat-v0").observation_space
    assert boxes_like(single, 3) == gym.vector.utils.batch_space(single, 3), "mend gymnasium_private.py"
    sb3 = DummyVecEnv([lambda: gym.make("Scat-v0")])
    used = [(AECEnv, name) for name in ("_was_dead_step", "_accumulate_rewards")]
    used += [(sb3, name) for name in ("_seeds", "_options", "_reset_seeds", "_reset_options", "_get_indices")]
    gone = [name for owner, name in used if not hasattr(owner, name)]
    assert not gone, f"{gone} have gone: mend scat_env/envs/aec.py or sb3.py"


def test_the_longest_openspiel_game_fits_its_bound_with_chances_moves():
    pyspiel = pytest.importorskip("pyspiel")
    import scat_env.openspiel  # noqa: F401

    for name in (
        "scat_tiny",
        "scat_small",
        "scat(stock_out=reshuffle,players=3,max_turns=30,throw_down=true)",
    ):
        game = pyspiel.load_game(name)
        state = game.new_initial_state()
        while not state.is_terminal():
            view = state.view() if state.is_player_node() else None
            last_turn = view and view.turn == game.rules.max_turns - 1
            wanted = [
                action
                for action in (54 if last_turn else 52, 52, 56)
                if view and action in view.legal_actions
            ]
            state.apply_action((wanted or state.legal_actions())[0])
        assert 2 * game.rules.max_turns < len(state.history()) < game.max_game_length()
