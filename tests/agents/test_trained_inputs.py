"""A network is played on the inputs that it was trained on, exported with them, or refused."""

import contextlib
import copy
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import safetensors.numpy
import torch
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecNormalize,
)
from stable_baselines3.dqn.policies import DQNPolicy

import scat_agents
from scat_agents import load
from scat_agents.commands import main
from scat_agents.evaluation import evaluate
from scat_agents.networks import NetworkAgent, SuitPolicy
from scat_agents.networks.exports import weights_of
from scat_agents.networks.files import model_details
from scat_agents.networks.policy import MaskedMlpPolicy
from scat_agents.networks.q_policy import MaskedQPolicy, SuitQPolicy
from scat_agents.networks.recurrent_policy import MaskedLstmPolicy, SuitLstmPolicy
from scat_agents.registry import load_with_sources
from scat_env import NUM_ACTIONS, SMALL_GAMES, AgentError, Game, Rules, ViewBatch, scat_v0, scat_v1
from scat_env.observation import LAYOUTS, STANDARD
from scat_env.sb3 import ScatVecEnv

CHAMPION = Path(scat_agents.__file__).parent / "zoo" / "champion.safetensors"
pytestmark = pytest.mark.filterwarnings("ignore:.*an illegal action was replaced")

HAND = Rules(episode="hand")
WRAPPINGS = {
    "plain": lambda env: env,
    "rewards only": lambda env: VecNormalize(env, norm_obs=False),
    "normalised": lambda env: VecNormalize(env, clip_obs=3),
    "stacked": lambda env: VecFrameStack(env, 3),
    "normalised, then stacked": lambda env: VecFrameStack(VecNormalize(env), 3),
    "stacked, then normalised": lambda env: VecNormalize(VecFrameStack(env, 3)),
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tables(seed=0, **options):
    return ScatVecEnv(4, episode="hand", seed=seed, **options)


def trained(env, algorithm=MaskablePPO, policy="MlpPolicy", callback=None, **network):
    settings = {"n_steps": 16, "batch_size": 16, "n_epochs": 1}
    if algorithm in (DQN, QRDQN):
        settings = {"buffer_size": 64, "learning_starts": 32}
    if policy == "MlpPolicy":
        network = {"net_arch": [16]} | network
    return algorithm(policy, env, policy_kwargs=network, seed=0, device="cpu", **settings).learn(64, callback)


def some_views():
    games = [Game(HAND, seed) for seed in range(32)]
    return ViewBatch.of(game.view(game.to_move) for game in games)


def assert_plays_as_in_training(agent, model):
    """Move for move against SB3's own `predict`, through the model's own wrappers."""
    env = model.get_env()
    if normalising := model.get_vec_normalize_env():
        normalising.training = False
    seen, states, episodes = env.reset(), [None] * env.num_envs, 0
    encoding, memory, ended = "cards" if env.action_space.n == NUM_ACTIONS else "sorted", None, None
    for _ in range(25):
        views = env.unwrapped.views()
        if isinstance(agent, NetworkAgent):
            actions = agent.act_batch(views)
        else:
            actions, states = agent.act_with_states(views, states)
        given = {"action_masks": views.masks(encoding)} if isinstance(model, MaskablePPO) else {}
        chosen, memory = model.predict(seen, memory, ended, deterministic=True, **given)
        assert actions.tolist() == views.actions(chosen, encoding).tolist()
        seen, _, ended, _ = env.step(chosen)
        states = [None if over else state for over, state in zip(ended, states, strict=True)]
        episodes += ended.sum()
    assert episodes > 0


@pytest.mark.parametrize(
    ("wrapping", "encoding"),
    [*((each, "sorted") for each in WRAPPINGS), ("plain", "cards"), ("normalised, then stacked", "cards")],
)
def test_a_model_plays_as_in_training_live_saved_and_exported(wrapping, encoding):
    model = trained(WRAPPINGS[wrapping](tables(encoding=encoding)))
    model.save("m")
    if normalising := model.get_vec_normalize_env():
        normalising.save("vecnormalize.pkl")
    spec = "m:frames=3" if "stacked" in wrapping else "m"
    assert main(["export", spec, "m.safetensors"]) == 0
    for agent in [load(source) for source in (model, spec, "m.safetensors")]:
        assert_plays_as_in_training(agent, model)
    assert evaluate(model, games=20).ci95 == evaluate("m.safetensors", games=20).ci95


TINY, VARIANT = SMALL_GAMES["tiny"], Rules(num_players=3, lives=1, knock_penalty=1)


@pytest.mark.parametrize(
    ("env", "settings", "game"),
    [
        (lambda: gym.make("ScatHand-v1", rules=TINY), "", TINY),
        (lambda: VecFrameStack(ScatVecEnv(2, rules=TINY), 2), ":frames=2", TINY),
        (lambda: gym.make("Scat-v1", rules=VARIANT), "", VARIANT),
        (lambda: gym.make("Scat-v0", rules=VARIANT), "", replace(VARIANT, episode="hand", reward=None)),
        (lambda: EverySeat(scat_v1.env(rules=TINY)), "", TINY),
    ],
)
def test_a_model_is_measured_in_the_game_of_its_env(env, settings, game):
    made = env()
    model = trained(made, policy="MultiInputPolicy" if isinstance(made, EverySeat) else "MlpPolicy")
    model.save("m")
    assert main(["export", f"m{settings}", "m.safetensors"]) == 0
    for source in (model, f"m{settings}", "m.safetensors"):
        assert evaluate(source, games=2).rules == game


@pytest.mark.parametrize("encoding", ["cards", "sorted"])
def test_a_model_that_went_on_to_the_full_deck_is_not_measured_on_its_first(encoding):
    model = trained(ScatVecEnv(4, rules=TINY, encoding=encoding))
    model.set_env(tables(encoding=encoding))
    model.learn(64).save("m")
    assert load(model).trained_rules == load("m").trained_rules == HAND


@pytest.mark.parametrize("encoding", ["cards", "sorted"])
@pytest.mark.parametrize("algorithm", [PPO, DQN, QRDQN, RecurrentPPO])
def test_a_model_without_masks_has_its_illegal_moves_replaced_as_in_the_env(algorithm, encoding):
    env = tables(encoding=encoding, stand_pat=True, max_turns=6)
    model = trained(env, algorithm, "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy")
    model.save("m")
    exported = ["m.safetensors"] * (algorithm in (PPO, DQN))
    assert not exported or main(["export", "m", *exported]) == 0
    for source in (model, "m", *exported):
        assert_plays_as_in_training(load(source), model)


@pytest.mark.parametrize("encoding", ["cards", "sorted"])
def test_the_chance_of_illegal_moves_goes_to_the_one_that_replaces_them(encoding):
    model, views = trained(tables(encoding=encoding), PPO), some_views()
    seen = torch.from_numpy(views.observations(encoding=encoding))
    chances = model.policy.get_distribution(seen).distribution.probs.detach().numpy()
    expected = np.zeros((len(views), NUM_ACTIONS))
    for action, column in enumerate(chances.T):
        expected[np.arange(len(views)), views.actions(np.full(len(views), action), encoding)] += column
    np.testing.assert_allclose(
        load(model, temperature=1).action_probabilities_batch(views), expected, atol=1e-6
    )


class MaskingDQN(DQN):
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        values = self.q_net(torch.from_numpy(observation)).detach().numpy()
        return np.where(observation[:, -NUM_ACTIONS:], values, -np.inf).argmax(1), None


def test_an_algorithm_that_masks_for_itself_is_played_with_masks():
    model = MaskingDQN("MlpPolicy", tables(), buffer_size=8, seed=0)
    model.save("m")
    for agent in (load(model), load("m:masked=true")):
        assert_plays_as_in_training(agent, model)


class Noisy(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 16)
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(*space.shape, 16), torch.nn.BatchNorm1d(16), torch.nn.Dropout()
        )

    def forward(self, rows):
        return self.layers(rows)


def test_a_live_model_plays_in_eval_mode_and_is_left_as_it_was():
    model = trained(tables(), features_extractor_class=Noisy)
    model.policy.action_net.eval()
    model.save("m")
    state, modes = (
        copy.deepcopy(model.policy.state_dict()),
        [each.training for each in model.policy.modules()],
    )
    assert any(modes) and evaluate(model, games=200).ci95 == evaluate("m", games=200).ci95
    assert [each.training for each in model.policy.modules()] == modes
    torch.testing.assert_close(model.policy.state_dict(), state, rtol=0, atol=0)


def test_a_deep_copy_stays_as_it_was_while_the_model_and_its_statistics_go_on():
    model, views = trained(VecNormalize(tables())), some_views()
    live = load(model)
    past, before = copy.deepcopy(live), live.logits(views)
    model.learn(64)
    assert (past.logits(views) == before).all() and (live.logits(views) != before).any()


@pytest.mark.parametrize(("algorithm", "part"), [(DQN, "q_net"), (PPO, "features_extractor")])
def test_torch_compile_changes_no_move(algorithm, part):
    model, views = trained(tables(), algorithm), some_views()
    before = load(model).logits(views)
    setattr(model.policy, part, torch.compile(getattr(model.policy, part), backend="eager"))
    model.policy = torch.compile(model.policy, backend="eager")
    model.save("m")
    for source in (model, "m"):
        np.testing.assert_array_equal(load(source).logits(views), before)


@pytest.mark.parametrize(
    ("algorithm", "policy"),
    [(PPO, "MlpPolicy"), (PPO, SuitPolicy), (RecurrentPPO, SuitLstmPolicy), (RecurrentPPO, "MlpLstmPolicy")],
)
def test_the_default_dtype_changes_no_move(algorithm, policy):
    small = (
        {"lstm_hidden_size": 8}
        if policy == "MlpLstmPolicy"
        else {}
        if policy == "MlpPolicy"
        else {"width": 8}
    )
    model = algorithm(policy, tables(max_turns=6), n_steps=16, policy_kwargs=small, device="cpu")
    model.save("m")
    expected = evaluate("m", games=10).ci95
    torch.set_default_dtype(torch.float64)
    try:
        assert evaluate("m", games=10).ci95 == evaluate(model, games=10).ci95 == expected
        assert algorithm is RecurrentPPO or main(["export", "m", "m.safetensors"]) == 0
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


class EverySeat(gym.Env):
    """PettingZoo's env and its dict, with the model in every seat."""

    def __init__(self, table):
        self.table = table
        self.observation_space, self.action_space = (
            table.observation_space("player_0"),
            table.action_space("player_0"),
        )

    def action_masks(self):
        return self.table.last()[0]["action_mask"]

    def reset(self, *, seed=None, options=None):
        self.table.reset(seed=seed)
        return self.table.last()[0], {}

    def step(self, action):
        self.table.step(action)
        return self.table.last()


@pytest.mark.parametrize("as_dict", [True, False])
@pytest.mark.parametrize(("version", "encoding"), [(scat_v0, "cards"), (scat_v1, "sorted")])
def test_a_model_of_pettingzoos_env_plays_as_it_predicts(version, encoding, as_dict):
    env = EverySeat(version.env(episode="hand", memory="recall"))
    if not as_dict:
        env = gym.wrappers.TransformObservation(
            env, lambda seen: seen["observation"], env.observation_space["observation"]
        )
    model, views = trained(env, policy="MultiInputPolicy" if as_dict else "MlpPolicy"), some_views()
    model.save("m")
    assert main(["export", "m", "m.safetensors"]) == 0
    rows, masks = views.observations("recall", encoding), views.masks(encoding)
    seen = {"observation": rows, "action_mask": masks} if as_dict else rows
    expected = views.actions(model.predict(seen, action_masks=masks, deterministic=True)[0], encoding)
    for source in (model, "m", "m.safetensors"):
        assert load(source).act_batch(views).tolist() == expected.tolist()


@pytest.mark.parametrize("algorithm", [PPO, DQN, RecurrentPPO])
def test_missing_statistics_are_asked_for_by_name(algorithm):
    policy = "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy"
    model = trained(VecNormalize(tables()), algorithm, policy)
    model.save("m")
    model.get_vec_normalize_env().save("elsewhere.pkl")
    for source in ("m.zip", algorithm.load("m"), algorithm.load("m", tables())):
        if not (isinstance(source, DQN) and source.env):  # which leaves no sign at all
            with pytest.raises(ValueError, match=r"under VecNormalize.*vecnormalize=FILE"):
                load(source)
    with pytest.raises(ValueError, match="normalised"):
        load("m.zip:vecnormalize=False")
    with pytest.raises(ValueError, match="VecNormalize is a new one"):
        load(algorithm.load("m", VecNormalize(tables())))
    agent, files = load_with_sources("m:vecnormalize=elsewhere.pkl")
    assert [file.name for file in files] == ["m.zip", "elsewhere.pkl"]
    assert evaluate(agent, games=10).ci95 == evaluate(model, games=10).ci95


def test_statistics_are_found_under_their_usual_names():
    model = trained(
        VecNormalize(tables()), callback=CheckpointCallback(8, ".", "ppo", save_vecnormalize=True)
    )
    assert load_with_sources("ppo_32_steps")[1][1].name == "ppo_vecnormalize_32_steps.pkl"
    Path("Scat-v0").mkdir()
    model.get_vec_normalize_env().save("Scat-v0/vecnormalize.pkl")
    for name in ("Scat-v0.zip", "best_model.zip"):
        model.save(name)
        assert load_with_sources(name)[1][1] == Path("Scat-v0/vecnormalize.pkl").absolute()


def test_the_wrong_statistics_are_refused():
    trained(VecNormalize(tables())).save("m")
    trained(tables()).save("plain")
    trained(VecNormalize(tables(opponents="random"))).get_vec_normalize_env().save("vecnormalize.pkl")
    VecNormalize(tables(num_players=3)).save("three.pkl")
    assert len(load_with_sources("plain")[1]) == 1
    for spec, complaint in [
        ("m", "seems to be from another model"),
        ("m:vecnormalize=three.pkl", "for observations of length 513, not 435"),
        ("m:vecnormalize=m.zip", "could not be read as VecNormalize statistics"),
        ("m:vecnormalize=none.pkl", "no file of VecNormalize statistics"),
        ("plain:vecnormalize=vecnormalize.pkl", "trained on plain observations"),
        ("plain:frames=2", "length 435 in 2 stacked frames"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            load(spec)


def test_a_saved_stack_is_not_guessed_at():
    trained(VecFrameStack(tables(memory=False), 2)).save("m")
    with pytest.raises(ValueError, match=r"2 stacked frames.*frames=2"):
        load("m")


def test_the_length_of_an_observation_tells_its_layout():
    for encoding in ("cards", "sorted"):
        layouts = [layout for layout in LAYOUTS.values() if layout.encoding == encoding]
        sizes = [layout.size(players) for layout in layouts for players in range(2, 10)]
        assert len(set(sizes)) == len(sizes)


def one_seat_longer(env):
    space = gym.spaces.Box(0, 1, (STANDARD.size(3),), np.float32)
    return gym.wrappers.TransformObservation(env, lambda seen: np.append(seen, np.full(78, 0.5)), space)


@pytest.mark.parametrize(
    "wrap",
    [
        gym.wrappers.NormalizeObservation,
        lambda env: gym.wrappers.TransformObservation(env, lambda seen: seen / 2, env.observation_space),
        lambda env: gym.wrappers.FrameStackObservation(env, 2),
        one_seat_longer,
    ],
)
def test_other_wrappers_are_refused(wrap):
    env = wrap(gym.make("ScatHand-v0"))
    model = trained(env, PPO)
    model.save("m")
    with pytest.raises(ValueError, match=f"{type(env).__name__} changes|2 stacked frames"):
        load(model)
    with pytest.raises(ValueError, match=r"wrapper|stacked"):
        load("m")


class OwnVec(VecEnvWrapper):
    def __init__(self, envs, observe=np.copy, act=np.copy):
        super().__init__(envs)
        self.observe, self.act = observe, act

    def reset(self):
        return self.observe(self.venv.reset())

    def step_async(self, actions):
        self.venv.step_async(self.act(actions))

    def step_wait(self):
        seen, rewards, *rest = self.venv.step_wait()
        return self.observe(seen), 2 * rewards, *rest


class OwnSingle(gym.Wrapper):
    def __init__(self, env, observe=np.copy, act=np.copy):
        super().__init__(env)
        self.observe, self.act, self.steps = observe, act, []

    def reset(self, **options):
        seen, info = self.env.reset(**options)
        return self.observe(seen), info

    def step(self, action):
        self.steps.append(action)
        seen, reward, *rest = self.env.step(int(self.act(action)))
        return self.observe(seen), 2 * reward, *rest


def reordered(seen):
    return np.concatenate([np.roll(seen[..., :-9], 7, -1), seen[..., -9:]], -1)


OWN_WRAPPERS = {
    "vector": lambda **changes: OwnVec(tables(encoding="sorted"), **changes),
    "single": lambda **changes: OwnSingle(gym.make("ScatHand-v1"), **changes),
    "under others": lambda **changes: VecFrameStack(
        VecNormalize(DummyVecEnv([lambda: OwnSingle(gym.make("ScatHand-v1"), **changes)] * 2)), 2
    ),
}


@pytest.mark.parametrize("kind", OWN_WRAPPERS)
@pytest.mark.parametrize(
    ("changes", "what"),
    [
        ({"observe": reordered}, "observations"),
        ({"observe": lambda seen: seen * (np.arange(seen.shape[-1]) != 0)}, "observations"),
        ({"act": lambda actions: 8 - actions}, "actions"),
        ({"act": lambda actions: np.where(actions == 6, 4, actions)}, "actions"),
    ],
)
def test_a_users_wrapper_is_refused_for_what_it_changes(kind, changes, what):
    with pytest.raises(ValueError, match=f"Own[A-z]+ changes its {what}"):
        load(PPO("MlpPolicy", OWN_WRAPPERS[kind](**changes)))


@pytest.mark.parametrize("kind", OWN_WRAPPERS)
def test_a_users_wrapper_that_changes_only_rewards_is_accepted(kind):
    assert evaluate(trained(OWN_WRAPPERS[kind](), PPO), games=2).games == 2


def test_trying_the_wrappers_leaves_the_models_env_as_it_was():
    env = OwnSingle(Monitor(gym.make("ScatHand-v1"), "log"))
    model = trained(ActionMasker(env, lambda inner: inner.unwrapped.action_masks()))
    before = len(env.steps), env.unwrapped.view(), Path("log.monitor.csv").read_text()
    load(model)
    assert (len(env.steps), env.unwrapped.view(), Path("log.monitor.csv").read_text()) == before


def test_a_subclass_of_our_env_is_tried_as_a_wrapper_is():
    class Mirrored(ScatVecEnv):
        last = 8

        def step_async(self, actions):
            super().step_async(abs(self.last - actions))

    envs = Mirrored(2, encoding="sorted")
    with pytest.raises(ValueError, match="Mirrored changes its actions"):
        load(PPO("MlpPolicy", envs))
    envs.last = 0
    assert load(PPO("MlpPolicy", envs)).inputs.layout.id == "sorted-v0"


def test_trying_the_wrappers_is_not_counted_as_training_on_another_env():
    def train(task, steps, seed, report):
        model = trained(OwnSingle(task.make()), PPO)
        weights_of(load(model), Rules(episode="hand", min_knock=3))
        return model

    brief = {"evaluation.games": 2, "evaluation.final_games": 2}
    summary = scat_agents.train(train, "run", steps=64, opponents="greedy", **brief).summary
    assert (summary.steps, summary.outside_steps) == (64, 0)


def test_a_wrapper_that_forbids_moves_or_replaces_them_otherwise_is_refused():
    env = gym.make("ScatHand-v1")
    never_knocks = ActionMasker(env, lambda inner: inner.unwrapped.action_masks() & (np.arange(9) != 6))
    with pytest.raises(ValueError, match="ActionMasker changes its action masks"):
        load(MaskablePPO("MlpPolicy", never_knocks))

    class Highest(gym.ActionWrapper):
        def action(self, action):
            legal = np.flatnonzero(self.unwrapped.action_masks())
            return action if action in legal else legal[-1]

    load(MaskablePPO("MlpPolicy", Highest(env)))
    with pytest.raises(ValueError, match="Highest changes its actions"):
        load(PPO("MlpPolicy", Highest(env)))
    with (
        contextlib.closing(SubprocVecEnv([lambda: Highest(env)], "fork")) as remote,
        pytest.raises(ValueError, match="another process"),
    ):
        load(PPO("MlpPolicy", remote))


@pytest.mark.parametrize("encoding", ["cards", "sorted"])
def test_a_saved_model_shows_that_its_observations_were_reordered(encoding):
    seats_first = lambda seen: seen[..., np.r_[:52, 222:378, 52:222, 378:435]]  # noqa: E731
    trained(OwnVec(tables(encoding=encoding), reordered if encoding == "sorted" else seats_first)).save("m")
    with pytest.raises(ValueError, match="changed by a wrapper"):
        load("m")


@pytest.mark.parametrize(("layout", "piece"), [("standard-v0", "score"), ("sorted-v0", "top")])
def test_a_saved_model_shows_that_a_piece_was_blanked(layout, piece):
    layout = LAYOUTS[layout]
    kept = np.ones(layout.size(2), np.float32)
    kept[layout.slices(2)[piece]] = 0
    trained(OwnVec(tables(encoding=layout.encoding), lambda seen: seen * kept)).save("m")
    with pytest.raises(ValueError, match="changed by a wrapper"):
        load("m")


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize(
    "rules",
    [
        Rules(episode="series", hands=3, max_turns=8),
        Rules(
            num_players=4, lives=1, throw_down=True, stand_pat=True, three_of_a_kind=30.5, straight_flush=True
        ),
    ],
    ids=["series", "variants"],
)
def test_no_true_observation_is_taken_for_a_changed_one(layout, rules):
    games, views, rng = [Game(rules, seed) for seed in range(4)], [], np.random.default_rng(0)
    for game in games:
        while game.to_move is not None:
            game.step(rng.choice(game.legal_actions))
            views += map(game.view, range(rules.num_players))
    envs = ScatVecEnv(64, seed=0, rules=rules, memory=layout.memory, encoding=layout.encoding)
    model = PPO("MlpPolicy", envs, n_steps=1, policy_kwargs={"net_arch": []})
    model._last_obs = np.vstack([ViewBatch.of(views).encoded(layout), envs.reset()])
    assert load(model).inputs.layout == layout


@pytest.mark.parametrize(
    ("algorithm", "policy"),
    [
        (PPO, SuitPolicy),
        (PPO, MaskedMlpPolicy),
        (DQN, SuitQPolicy),
        (DQN, MaskedQPolicy),
        (RecurrentPPO, SuitLstmPolicy),
        (RecurrentPPO, MaskedLstmPolicy),
    ],
)
def test_a_policy_that_masks_itself_refuses_normalised_observations(algorithm, policy):
    with pytest.raises(ValueError, match=r"normalised.*norm_obs=False"):
        trained(VecNormalize(tables()), algorithm, policy)


@pytest.mark.parametrize("value", [float("nan"), float("inf")])
@pytest.mark.parametrize(("algorithm", "policy"), [(PPO, "MlpPolicy"), (RecurrentPPO, MaskedLstmPolicy)])
def test_spoilt_weights_are_refused(algorithm, policy, value):
    model = algorithm(policy, tables(), device="cpu")
    agent = load(model)
    next(model.policy.parameters()).data.fill_(value)
    Path("run").mkdir()
    model.save("run/model")
    for source in (model, "run", "run/model.zip"):
        with pytest.raises(ValueError, match="NaN or infinite weights"):
            load(source)
    with pytest.raises(AgentError, match="NaN logits"):
        evaluate(agent, games=2)


def champion_with(changes=None, scale=1.0):
    with safetensors.safe_open(CHAMPION, "np") as stored:
        details = json.loads(stored.metadata()["scat"]) | (changes or {})
    arrays = {name: array * scale for name, array in safetensors.numpy.load_file(CHAMPION).items()}
    safetensors.numpy.save_file(arrays, "odd.safetensors", {"scat": json.dumps(details)})
    return "odd.safetensors"


@pytest.mark.parametrize(
    ("changes", "scale", "complaint"),
    [
        ({}, np.nan, "NaN or infinite weights"),
        ({}, 1e30, "NaN logits|infinite logits"),
        ({"width": 60_000}, 1, "width must be .* to 16384"),
        ({"width": 16_000}, 1, "has shape"),
        ({"depth": 10**9}, 1, "depth must be .* to 256"),
        ({"layout": "standard-v7"}, 1, "layout 'standard-v7'.*upgrading"),
        ({"features": "suits-v7"}, 1, "features 'suits-v7'.*upgrading"),
        ({"format": 4}, 1, "has format 4"),
    ],
)
def test_a_bad_weights_file_gets_no_score(changes, scale, complaint):
    with pytest.raises(ValueError, match=complaint):
        evaluate(champion_with(changes, scale), games=2)


@pytest.mark.parametrize("claim", [{"width": 10**6}, {"depth": 10**9}])
def test_a_model_that_claims_a_huge_network_is_not_built(claim):
    model = PPO(SuitPolicy, tables(), policy_kwargs={"width": 8, "net_arch": [512, 512]}, device="cpu")
    model.save("honest")
    assert load("honest").policy.width == 8
    model.policy_kwargs |= claim
    model.save("m")
    with pytest.raises(ValueError, match="claims a wider or deeper network"):
        load("m")


@pytest.mark.parametrize("key", ["layout", "features"])
@pytest.mark.parametrize("by_a_run", [True, False])
def test_a_model_of_later_inputs_is_refused(key, by_a_run):
    model = PPO(SuitPolicy, tables(), policy_kwargs={"width": 8}, device="cpu")
    if by_a_run:
        model.scat = model_details(HAND, STANDARD) | {key: "later-v1"}
    else:
        assert vars(model.observation_space)[f"scat_{key}"] == model_details(HAND, STANDARD)[key]
        vars(model.observation_space)[f"scat_{key}"] = "later-v1"
    model.save("m")
    with pytest.raises(ValueError, match=f"{key} 'later-v1'"):
        load("m")


class LastLegal:
    def _predict(self, observation, deterministic=False):
        return (observation[:, -NUM_ACTIONS:] * torch.arange(NUM_ACTIONS)).argmax(1)


class LastLegalActor(LastLegal, ActorCriticPolicy):
    pass


class LastLegalQ(LastLegal, DQNPolicy):
    pass


class Rising(SuitPolicy):
    def get_distribution(self, obs, action_masks=None):
        return self.action_dist.proba_distribution(torch.arange(float(NUM_ACTIONS)).expand(len(obs), -1))


@pytest.mark.parametrize(("algorithm", "policy"), [(PPO, LastLegalActor), (DQN, LastLegalQ), (PPO, Rising)])
def test_a_subclass_plays_by_its_overrides_and_is_not_exported(algorithm, policy, capsys):
    model, views = algorithm(policy, tables(), device="cpu"), some_views()
    model.save("m")
    assert load("m").act_batch(views).tolist() == [max(view.legal_actions) for view in views]
    assert main(["export", "m", "m.safetensors"]) == 2
    assert "holds no code" in capsys.readouterr().err


class LastLegalLstm(MaskedLstmPolicy):
    def _predict(self, observation, lstm_states, episode_starts, deterministic=False):
        return LastLegal._predict(self, observation), lstm_states


def test_a_recurrent_subclass_plays_by_its_overrides():
    agent, views = load(RecurrentPPO(LastLegalLstm, tables(), device="cpu")), some_views()
    actions = agent.act_with_states(views, [None] * len(views))[0]
    assert actions.tolist() == [max(view.legal_actions) for view in views]


def test_a_recurrent_network_samples_at_a_temperature():
    model, views = RecurrentPPO(MaskedLstmPolicy, tables(), device="cpu"), some_views()
    views.chances[:] = 0.999
    actions = load(model, temperature=1e6).act_with_states(views, [None] * len(views))[0]
    assert actions.tolist() == [max(view.legal_actions) for view in views]


FORKING = """
import sys
from dataclasses import replace
from scat_agents.networks.weights import read_weights
read_weights(sys.argv[1])
assert "torch" not in sys.modules, "reading weights needs no torch"

import gymnasium as gym, torch
from sb3_contrib import RecurrentPPO
from scat_agents import PolicyAgent

torch.set_num_threads(2)
busy = lambda seen: torch.ones(len(seen), 57) * torch.ones(1_000_000).exp().mean()  # on both threads
busy([0])
recurrent = RecurrentPPO("MlpLstmPolicy", gym.make("ScatHand-v0", num_players=4))
rivals = [PolicyAgent(busy), recurrent, "champion"]
envs = gym.make_vec("ScatHand-v0", 1, "async", {"context": "fork"}, opponents=rivals, num_players=4)
try:
    envs.reset_async(seed=0)
    infos = envs.reset_wait(100)[1]
    for _ in range(5):
        envs.step_async(infos["action_mask"].argmax(1))
        infos = envs.step_wait(100)[4]
finally:
    envs.close(terminate=True)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
def test_networks_play_in_a_forked_worker(monkeypatch):
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    ran = subprocess.run([sys.executable, "-c", FORKING, CHAMPION], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
