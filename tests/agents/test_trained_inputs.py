"""A network is played on the inputs that it was trained on, exported with them, or refused."""

import json
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import safetensors.numpy
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from stable_baselines3.dqn.policies import DQNPolicy

import scat_agents
from scat_agents import load
from scat_agents.commands import main
from scat_agents.evaluation import evaluate
from scat_agents.networks import NetworkAgent, SuitPolicy
from scat_agents.networks.details import model_details
from scat_agents.networks.policy import MaskedMlpPolicy
from scat_agents.networks.q_policy import MaskedQPolicy, SuitQPolicy
from scat_agents.networks.recurrent_policy import MaskedLstmPolicy, SuitLstmPolicy
from scat_agents.registry import load_with_sources
from scat_env import NUM_ACTIONS, AgentError, Game, Rules, ViewBatch
from scat_env.observation import LAYOUTS, STANDARD
from scat_env.sb3 import ScatVecEnv

CHAMPION = Path(scat_agents.__file__).parent / "networks" / "champion.safetensors"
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
    if algorithm is DQN:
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
    for _ in range(40):
        views = env.unwrapped.views()
        if isinstance(agent, NetworkAgent):
            actions = agent.act_batch(views)
        else:
            actions, states = agent.act_with_states(views, states)
        expected = model.predict(seen, action_masks=views.masks(), deterministic=True)[0]
        assert actions.tolist() == expected.tolist()
        seen, _, ended, _ = env.step(actions)
        states = [None if over else state for over, state in zip(ended, states, strict=True)]
        episodes += ended.sum()
    assert episodes > 0


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_model_plays_as_in_training_live_saved_and_exported(wrapping):
    model = trained(WRAPPINGS[wrapping](tables()))
    model.save("m")
    if normalising := model.get_vec_normalize_env():
        normalising.save("vecnormalize.pkl")
    spec = "m:frames=3" if "stacked" in wrapping else "m"
    assert main(["export", spec, "m.safetensors"]) == 0
    for agent in [load(source) for source in (model, spec, "m.safetensors")]:
        assert_plays_as_in_training(agent, model)
    assert evaluate(model, games=20).ci95 == evaluate("m.safetensors", games=20).ci95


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
        ("plain:frames=2", "1 stacked frames, not 2"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            load(spec)


def test_a_saved_stack_is_not_guessed_at():
    trained(VecFrameStack(tables(memory=False), 2)).save("m")
    with pytest.raises(ValueError, match=r"2 stacked frames.*frames=2"):
        load("m")


def test_no_stack_is_as_long_as_one_observation():
    sizes = [layout.size(players) for layout in LAYOUTS.values() for players in range(2, 10)]
    assert [(long, short) for long in sizes for short in sizes if long % short == 0] == [
        (n, n) for n in sizes
    ]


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
    with pytest.raises(ValueError, match=type(env).__name__):
        load(model)
    with pytest.raises(ValueError, match=r"wrapper|stacked"):
        load("m")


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
        ({"format": 3}, 1, "has format 3"),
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


@pytest.mark.parametrize(
    ("algorithm", "network"),
    [
        (PPO, {"net_arch": {"pi": [8, 4], "vf": []}, "activation_fn": torch.nn.GELU}),
        (PPO, {"net_arch": []}),
        (DQN, {"net_arch": [8, 8]}),
    ],
)
def test_an_exported_mlp_gives_the_same_logits_without_pickle(algorithm, network, monkeypatch):
    model = algorithm("MlpPolicy", tables(memory=False), policy_kwargs=network, device="cpu")
    model.save("m")
    assert main(["export", "m.zip:temperature=2", "m.safetensors"]) == 0
    for name in ("pickle.load", "pickle.loads", "torch.load"):
        monkeypatch.delattr(name)
    agent, views = load("m.safetensors"), some_views()
    np.testing.assert_array_equal(agent.logits(views), load(model).logits(views))
    assert agent.temperature == 2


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


def test_an_activation_with_its_own_setting_is_not_exported(capsys):
    PPO("MlpPolicy", tables(), policy_kwargs={"activation_fn": lambda: torch.nn.LeakyReLU(0.3)}).save("m")
    assert main(["export", "m", "m.safetensors"]) == 2
    assert "its activation is LeakyReLU" in capsys.readouterr().err


FORKING = """
import sys
from scat_agents.networks.files import read_weights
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


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
def test_networks_play_in_a_forked_worker(monkeypatch):
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    ran = subprocess.run([sys.executable, "-c", FORKING, CHAMPION], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
