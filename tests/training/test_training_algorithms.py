import copy
import sys

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from tiny_runs import ROLLOUT, STEPS, build_model, same_weights, some_observations, tiny, until

from scat_agents import load
from scat_agents.evaluation import evaluate
from scat_agents.exact import exploitability
from scat_agents.learners.settings import BUILT_IN
from scat_agents.training.config import config_text, find_config, read_config
from scat_agents.training.run import Run, train
from scat_env import NUM_ACTIONS, SMALL_GAMES, Game, Rules
from scat_env.sb3 import ScatVecEnv

CLASSES = {"maskable_ppo": MaskablePPO, "ppo": PPO, "a2c": A2C, "dqn": DQN, "recurrent_ppo": RecurrentPPO}
each_algorithm = pytest.mark.parametrize("algorithm", CLASSES)
each_kind = pytest.mark.parametrize("kind", ["suits", "mlp"])


def all_legal(observations, actions):
    masks = np.asarray(observations)[..., -NUM_ACTIONS:].reshape(-1, NUM_ACTIONS)
    return masks[np.arange(len(masks)), np.asarray(actions).reshape(-1)].all()


@each_algorithm
@each_kind
@pytest.mark.filterwarnings("error::UserWarning")
def test_its_own_sb3_class_loads_the_model_and_plays_legally(algorithm, kind, finished):
    model = CLASSES[algorithm].load(finished(algorithm, kind) / "model.zip")
    assert same_weights(model.policy, finished(algorithm, kind))
    observations = some_observations(memory=algorithm != "recurrent_ppo").numpy()
    told = {"action_masks": observations[:, -NUM_ACTIONS:] > 0} if algorithm == "maskable_ppo" else {}
    for deterministic in (True, False, False):
        assert all_legal(observations, model.predict(observations, deterministic=deterministic, **told)[0])


@pytest.mark.parametrize("algorithm", ["ppo", "a2c", "recurrent_ppo"])
@each_kind
def test_an_update_sees_the_masked_chances_that_the_moves_were_drawn_with(algorithm, kind):
    model = build_model(tiny(algorithm, network={"kind": kind}, game={"num_players": 3}))
    model.train = lambda: None
    model.learn(2 * ROLLOUT)  # the second rollout starts with memories
    (batch,) = model.rollout_buffer.get(None)
    real = batch.mask > 0 if algorithm == "recurrent_ppo" else slice(None)
    memories = (batch.lstm_states, batch.episode_starts) if algorithm == "recurrent_ppo" else ()
    actions = batch.actions.long().flatten()
    values, log_probs, entropy = model.policy.evaluate_actions(batch.observations, actions, *memories)
    assert all_legal(batch.observations[real], actions[real])
    torch.testing.assert_close(log_probs[real], batch.old_log_prob[real])
    torch.testing.assert_close(values.flatten()[real], batch.old_values[real])
    assert (entropy[real] <= batch.observations[real, -NUM_ACTIONS:].sum(1).log() + 1e-5).all()


@each_kind
@pytest.mark.parametrize(
    "phase", [{"learning_starts": 10**6}, {"learning_starts": 0, "exploration_final_eps": 1}]
)
def test_dqn_warms_up_and_explores_evenly_among_legal_moves(kind, phase):
    config = tiny("dqn", network={"kind": kind}, dqn={"exploration_initial_eps": 1} | phase)
    buffer = build_model(config).learn(1024).replay_buffer
    assert buffer.full and all_legal(buffer.observations, buffer.actions)
    free = buffer.observations[..., -NUM_ACTIONS:][..., 52:55].all(axis=-1)
    shares = np.bincount(buffer.actions[free].flatten() - 52) / free.sum()
    assert shares == pytest.approx([1 / 3] * 3, abs=0.08)


def test_dqn_targets_ignore_illegal_moves():
    """Throwing down is never legal here, so what the target network makes of it must change nothing."""

    def trained(action, bonus):
        model = build_model(tiny("dqn", network={"kind": "mlp"}))
        with torch.no_grad():
            model.q_net_target.q_net[-1].bias[action] += bonus
        return model.learn(STEPS).q_net

    assert same_weights(trained(55, 100), trained(55, 0))
    assert not same_weights(trained(52, 100), trained(52, 0))


@pytest.mark.parametrize("algorithm", BUILT_IN)
def test_every_algorithm_trains_an_mlp_on_the_sorted_encoding(algorithm, tmp_path):
    """The tables raise an error at any illegal move, and the folder's agent plays as the run's did."""
    own = {} if algorithm in CLASSES else {"ppo": {"num_envs": 16, "n_steps": 8}}
    if algorithm in ("nfsp", "psro", "mmd_q", "deep_dcfr"):
        own = {"custom": {"num_envs": 4, "arguments": {"batch_size": 16}}}
    opponents = "greedy" if algorithm == "recurrent_ppo" else "pool" if algorithm == "league" else "self"
    config = tiny(algorithm, opponents=opponents, network={"encoding": "sorted"}, **own)
    (trained,) = train(config, tmp_path).results
    agent = load(tmp_path)
    assert getattr(agent, "members", [agent])[-1].inputs.layout == config.network.layout
    assert evaluate(agent, "random", games=8).mean_reward == trained.mean_reward


@each_algorithm
def test_the_seed_fixes_the_weights(algorithm, finished, tmp_path):
    train(tiny(algorithm), tmp_path)
    assert same_weights(tmp_path, finished(algorithm))
    assert not same_weights(*(build_model(tiny(algorithm, seed=seed)).policy for seed in (0, 1)))


@each_algorithm
def test_a_resumed_run_has_its_weights_and_optimiser_and_finishes(algorithm, tmp_path):
    first = Run(tiny(algorithm), tmp_path, watch=until(3 * ROLLOUT))
    assert not first.learn()
    second = Run(tiny(algorithm), tmp_path, resume=True)
    assert second.learner.model.num_timesteps == 3 * ROLLOUT
    assert same_weights(first.learner.model.policy, second.learner.model.policy)
    states = [run.learner.model.policy.optimizer.state_dict()["state"] for run in (first, second)]
    assert states[0]
    torch.testing.assert_close(*states, rtol=0, atol=0)
    assert second.learn() and second.learner.model.num_timesteps == STEPS


class Stops(BaseCallback):
    def _on_step(self):
        return False


def test_dqn_resumes_with_its_replay_buffer_and_its_exploration(tmp_path):
    exploration = {"exploration_initial_eps": 1, "exploration_final_eps": 0, "exploration_fraction": 1}
    config = tiny("dqn", dqn={"buffer_size": 320, **exploration})
    first = Run(config, tmp_path, watch=until(3 * ROLLOUT))
    first.learn()
    second = Run(config, tmp_path, resume=True)
    second.learner.model.learn(STEPS - 3 * ROLLOUT, Stops(), reset_num_timesteps=False)
    kept, restored = first.learner.model.replay_buffer, second.learner.model.replay_buffer
    assert (restored.pos, restored.full) == (kept.pos, kept.full) == (4, True)
    for name in ("observations", "next_observations", "actions", "rewards", "dones"):
        np.testing.assert_array_equal(getattr(restored, name), getattr(kept, name))
    assert (restored.timeouts[3] + restored.dones[3] == 1).all()  # no return runs on into the new deals
    assert second.learner.model.exploration_rate == pytest.approx(0.25)


@each_algorithm
def test_it_can_be_seated_as_an_opponent_at_another_table_size(algorithm, finished, tmp_path):
    rival = str(finished(algorithm))
    config = tiny(
        "a2c", steps=ROLLOUT, opponents=rival, game={"num_players": 3}, evaluation={"final_against": rival}
    )
    (result,) = train(config, tmp_path).results
    assert (result.against, result.games) == (rival, 9)
    with pytest.raises(ValueError, match="cannot play with num_players=3"):
        evaluate(finished(algorithm, "mlp"), "greedy", Rules(num_players=3), games=3)


@pytest.fixture(params=["suits", "mlp", "sb3"])
def recurrent(request):
    """Its weights are large, so that what it remembers changes its moves."""
    if request.param == "sb3":
        env, shape = ScatVecEnv(1, memory=False), {"lstm_hidden_size": 16, "n_lstm_layers": 2}
        model = RecurrentPPO("MlpLstmPolicy", env, n_steps=2, policy_kwargs=shape, seed=0)
    else:
        model = build_model(tiny("recurrent_ppo", network={"kind": request.param}))
    torch.manual_seed(1)
    for weights in model.policy.parameters():
        torch.nn.init.normal_(weights, std=0.5)
    if request.param == "mlp":  # or what it sees would drown what it remembers
        torch.nn.init.zeros_(model.policy.lstm_actor.logits_and_value.weight[:, :16])
    return load(model, masked=True)


class OwnState:
    """A recurrent agent as a user would write one, on SB3's interface alone."""

    def __init__(self, policy, forgetful=False):
        self.policy, self.forgetful = policy, forgetful

    def __deepcopy__(self, memo):
        return copy.copy(self)

    def reset(self, rng):
        self.state = (torch.zeros(self.policy.lstm_hidden_state_shape),) * 2

    @torch.no_grad()
    def act(self, view):
        observation, start = torch.from_numpy(view.observation(memory=False)), float(self.forgetful)
        chances, self.state = self.policy.get_distribution(
            observation[None], self.state, torch.tensor([start])
        )
        return max(view.legal_actions, key=chances.distribution.logits[0].__getitem__)


def test_a_recurrent_opponent_has_a_state_for_each_table_and_episode(recurrent):
    def games(opponent):
        env = ScatVecEnv(8, episode="hand", opponents=opponent, seed=0, max_turns=6)
        env.reset()
        return np.array([env.step(env.action_masks().argmax(axis=1))[0] for _ in range(20)])

    played = games(recurrent)
    assert np.array_equal(played, games(OwnState(recurrent.policy)))
    assert not np.array_equal(played, games(OwnState(recurrent.policy, forgetful=True)))


def test_copies_of_a_recurrent_agent_share_no_state(recurrent):
    game = Game(Rules(), seed=0)
    twin = copy.deepcopy(recurrent)
    twin.act(game.view(game.to_move))
    assert twin._state.any() and recurrent._state is None


def test_a_recurrent_agent_has_no_exact_exploitability(finished):
    with pytest.raises(ValueError, match="state"):
        exploitability(load(finished("recurrent_ppo")), SMALL_GAMES["tiny"])


def test_a_recurrent_agent_gets_the_same_result_in_batches(recurrent):
    rules, rival = Rules(lives=1, max_turns=8), load("greedy")
    together = evaluate(recurrent, rival, rules, games=16)
    assert together.ci95 == evaluate(OwnState(recurrent.policy), rival, rules, games=16).ci95


@pytest.mark.slow
@each_algorithm
def test_a_short_run_learns(algorithm, tmp_path):
    overrides = {"steps": 16_000, "seed": 1000, "threads": 1, "evaluation.games": 2}
    overrides |= {"evaluation.final_against": "greedy", "evaluation.final_games": 1000}
    run = Run(read_config(find_config(algorithm), overrides), tmp_path)
    (before,) = run.conclude().results
    run.learn()
    (after,) = run.conclude().results
    assert after.ci95[0] > before.ci95[1]


@pytest.mark.parametrize("algorithm", ["maskable_ppo", "ppo", "dqn"])
def test_divergence_is_reported_and_spoils_no_checkpoint(algorithm, tmp_path):
    section = "dqn" if algorithm == "dqn" else "ppo"
    config = tiny(algorithm, checkpoint_seconds=1e-9, **{section: {"learning_rate": 1e30}})
    with pytest.raises(ValueError, match="training diverged"):
        train(config, tmp_path)
    assert all(weights.abs().max() < 100 for weights in load(tmp_path).policy.parameters())


OWN_CLASSES = """
from stable_baselines3 import DQN, PPO
from scat_agents.networks import SuitPolicy

class MyPPO(PPO):
    def __init__(self, *args, Boldness=0, **kwargs):
        super().__init__(*args, **kwargs)
        self.boldness = Boldness

class MyDQN(DQN):
    pass

class MyPolicy(SuitPolicy):
    pass

class Broken(PPO):
    def train(self):
        raise KeyError("oops")

class Lazy(PPO):
    def learn(self, *args, **kwargs):
        return self

class Plain:
    pass
"""
SMALL = {"n_steps": 16, "n_epochs": 1}


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own_algorithms.py").write_text(OWN_CLASSES)
    yield tmp_path / "run"
    sys.modules.pop("own_algorithms", None)


@pytest.mark.parametrize("source", ["own_algorithms", "own_algorithms.py"])
def test_a_users_class_gets_its_arguments_and_resumes(source, own):
    config = tiny(
        f"{source}:MyPPO",
        ppo={"num_envs": 16, **SMALL, "batch_size": 64},
        custom={"arguments": {"boldness": 3}},
    )
    assert train(config, own, watch=until(ROLLOUT)) is None
    assert train(read_config(own / "config.toml"), own, resume=True)
    model = PPO.load(own / "model.zip")
    assert (model.boldness, model.n_steps, model.num_timesteps) == (3, 16, STEPS)


@pytest.mark.parametrize(
    ("algorithm", "kind", "arguments"),
    [
        ("own_algorithms.py:MyDQN", "suits", {"buffer_size": 512}),
        ("stable_baselines3:DQN", "mlp", {"buffer_size": 512}),
        ("sb3_contrib:MaskablePPO", "mlp", SMALL),
        ("sb3_contrib:TRPO", "mlp", {"n_steps": 32, "n_critic_updates": 1, "cg_max_steps": 2}),
        ("sb3_contrib:QRDQN", "mlp", {"buffer_size": 512, "policy_kwargs": {"n_quantiles": 4}}),
    ],
)
def test_other_classes_are_masked_without_their_knowing(algorithm, arguments, kind, own):
    """The tables raise an error at any illegal move."""
    config = tiny(algorithm, network={"kind": kind}, custom={"arguments": arguments})
    assert train(config, own)
    assert (own / "config.toml").read_text() == config_text(config)
    assert not same_weights(own, own / "checkpoints/step_000000000000.zip")


def test_a_policy_from_a_users_file_is_saved_whole(own):
    custom = {"policy": "own_algorithms.py:MyPolicy", "arguments": SMALL | {"policy_kwargs": {"width": 8}}}
    train(tiny("stable_baselines3:PPO", custom=custom), own)
    (own.parent / "own_algorithms.py").unlink()
    for name in [name for name in sys.modules if name.startswith("scat_user_")]:
        del sys.modules[name]
    policy = load(own).policy
    assert (type(policy).__name__, policy.width) == ("MyPolicy", 8)


@pytest.mark.parametrize(
    ("algorithm", "changes", "message"),
    [
        ("own_algorithms.py:MyPOP", {}, "did you mean 'MyPPO'"),
        ("own_algorithms.py:Plain", {}, "not a class derived from BaseAlgorithm"),
        ("missing.py:MyPPO", {}, "there is no file"),
        ("missing:MyPPO", {}, "missing could not be imported"),
        ("own_algorithms:MyPPO", {"custom": {"arguments": {"n_step": 8}}}, "did you mean 'n_steps'"),
        ("own_algorithms:MyPPO", {"custom": {"arguments": {"seed": 8}}}, "the run sets it"),
        ("own_algorithms:MyPPO", {"custom": {"policy": "MlpPolcy"}}, "did you mean 'MlpPolicy'"),
        ("own_algorithms:MyDQN", {"ppo": {}}, r"takes no .* cannot use \[ppo\]"),
        ("sb3_contrib:QRDQN", {}, 'set network.kind = "mlp"'),
        ("stable_baselines3:SAC", {}, "SAC could not be made"),
    ],
)
def test_a_class_that_cannot_work_is_refused_before_anything_is_written(algorithm, changes, message, own):
    with pytest.raises(ValueError, match=message):
        train(tiny(algorithm, **changes), own)
    assert not own.exists()


@pytest.mark.parametrize(
    ("name", "custom", "message"),
    [
        ("MyPPO", {"policy": "MlpPolicy"}, "MyPPO made a bad move .*illegal.* must obey the mask"),
        ("Broken", {}, "Broken failed in learn: KeyError"),
        ("Lazy", {}, "Lazy returned from learn after only 0 steps"),
    ],
)
def test_a_class_that_fails_is_named(name, custom, message, own):
    with pytest.raises(ValueError, match=message):
        train(tiny(f"own_algorithms:{name}", custom=custom | {"arguments": SMALL}), own)
