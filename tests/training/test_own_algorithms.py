"""A user's function or Learner class, and the task that it is given."""

import copy
import json
import pickle
import shutil
import sys
import textwrap

import numpy as np
import pytest
import torch
from tiny_runs import contents, tiny, until

from scat_agents import load
from scat_agents.commands import main
from scat_agents.evaluation import evaluate
from scat_agents.learners import Task
from scat_agents.training.config import read_config
from scat_agents.training.run import Run, train
from scat_agents.utils.pickles import pickled

PRELUDE = """
import numpy as np
from scat_agents import PolicyAgent, load
from scat_agents.learners import Learner

def first_legal(observations):
    return observations[..., -57:].argmax(axis=-1)

def play(envs, times):
    observations, _ = envs.reset()
    for _ in range(times):
        observations = envs.step(first_legal(observations))[0]
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    """Writes mine.py, with this body for `train` or else with this source, and gives a config for it."""
    monkeypatch.chdir(tmp_path)

    def config(body, member="train", **changes):
        source = textwrap.dedent(body)
        if member == "train":
            source = "def train(task, steps, seed, report, **keywords):\n" + textwrap.indent(source, "    ")
        (tmp_path / "mine.py").write_text(PRELUDE + source)
        return tiny(f"mine.py:{member}", **changes)

    return config


def task_for(**changes):
    return Task(tiny("mine.py:train", **changes))


def first_legal(observations):
    return observations[..., -57:].argmax(axis=-1)


def read(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


@pytest.mark.parametrize("count", [1, 8], ids=["fewer-than-opponents", "many"])
@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_a_vector_env_counts_decisions_and_not_the_steps_that_only_deal(count, mode):
    task = task_for(opponents=["greedy", "expert"])
    envs = task.make_vec(count, autoreset_mode=mode).unwrapped
    (observations, _), ended, dealing = envs.reset(), np.zeros(count, bool), 0
    for _ in range(100):
        dealing += ended.sum()
        observations, _, ended, _, _ = envs.step(first_legal(observations))
    assert dealing > 0
    assert task.steps_taken == 100 * count - dealing * (mode == "next_step")
    assert task.rivals.seated == {"greedy", "expert"}
    assert np.array_equal(envs.action_masks(), observations[:, -57:] > 0)


def test_every_env_counts_and_so_does_a_copy_but_not_a_refused_step():
    task = task_for(opponents=["self", "greedy"])
    tables = task.all_seats(4)
    turns = tables.reset()
    with pytest.raises(ValueError, match="illegal"):
        tables.step(turns.masks.argmin(axis=1))
    copy.deepcopy(tables).step(turns.masks.argmax(axis=1))
    assert task.steps_taken == 4
    with pytest.raises(RuntimeError, match="only in the process"):
        pickle.loads(pickle.dumps(tables)).step(turns.masks.argmax(axis=1))
    task = task_for()
    env = task.make().unwrapped
    env.step(first_legal(env.reset()[0]))
    assert task.steps_taken == 1
    with pytest.raises(ValueError, match="has no all_seats"):
        task.all_seats(4)


@pytest.mark.parametrize("count", [None, 1, 8], ids=["single", "fewer-than-opponents", "many"])
def test_every_env_gives_its_states_and_that_is_marked(count):
    task = task_for(opponents=["greedy", "expert"])
    envs = task.make_vec(count) if count else task.make()
    observations, _ = envs.reset()
    assert not task.meter.used_states
    states = envs.states()
    assert states.shape == (count or 1, *envs.single_state_space.shape) and task.meter.used_states
    assert np.array_equal(states[:, :52], np.atleast_2d(observations)[:, :52])  # the mover's own cards


def test_each_step_after_a_restore_is_counted_and_a_refused_restore_is_not_marked():
    task = task_for(opponents="self")
    tables = task.all_seats(4)
    tables.reset()
    snapshot = tables.snapshot()
    with pytest.raises(ValueError, match="out of range"):
        tables.restore(snapshot, [0, 1, 2, 9])
    assert not task.meter.used_branching
    for seed in range(3):
        tables.step(tables.restore(snapshot, seed=seed).masks.argmax(axis=1))
    assert (task.steps_taken, task.meter.used_branching) == (12, True)


@pytest.mark.parametrize("asked", [lambda seed: None, lambda seed: 0, lambda seed: seed])
def test_no_two_seeds_or_envs_share_a_deal_whatever_reset_is_given(asked):
    def deals(seed):
        fixed, alone = task_for(seed=seed), task_for(seed=seed, opponents="self")
        first = [fixed.make_vec(8).reset(seed=asked(seed))[0] for _ in range(2)]
        first += [fixed.make_vec(2).reset(seed=[asked(seed), seed + 1])[0]]
        first += [fixed.make().reset(seed=asked(seed))[0][None]]
        return np.concatenate(first), alone.all_seats(8).reset(asked(seed)).observations

    for kind in zip(deals(0), deals(1), deals(2), strict=True):
        rows = np.concatenate(kind)
        assert len(np.unique(rows, axis=0)) == len(rows)
    assert all(map(np.array_equal, deals(1), deals(1)))


def test_a_function_gets_a_run_folder_and_its_agent_outlives_its_files(own, tmp_path, capsys):
    own("""
        from weighing import Weights
        weights = Weights(keywords["lean"])
        agent = PolicyAgent(lambda observations: weights.logits(len(observations)))
        envs = task.make_vec(16, autoreset_mode="same_step")
        for _ in range(2):
            play(envs, 8)
            report(agent)
        play(envs, 8)
        return agent
    """)
    (tmp_path / "weighing.py").write_text(
        "import numpy as np\nclass Weights:\n    def __init__(self, lean): self.lean = lean\n"
        "    def logits(self, count): return self.lean * np.tile(np.arange(57.0), (count, 1))\n"
    )
    settings = ["game=tiny", "evaluation.games=4", "evaluation.final_games=200"]
    assert (
        main(["train", "mine.py:train:lean=-1", "--steps", "400", *(f"--set={each}" for each in settings)])
        == 0
    )
    assert "trained for 384 steps (the budget was 400) against expert, on cpu" in capsys.readouterr().out
    folder = tmp_path / "runs/train"
    assert read_config(folder / "config.toml").algorithm == "mine.py:train"
    exact = [point for point in read(folder, "curve")["points"] if point["against"] == "best response"]
    assert [point["steps"] for point in exact] == [128, 256, 384]

    for file in ("mine.py", "weighing.py"):
        (tmp_path / file).unlink()
    for name in [name for name in sys.modules if name == "weighing"]:
        del sys.modules[name]
    stored = read(folder, "evaluation")["results"][0]
    assert evaluate(folder, stored["against"], games=200).mean_reward == stored["mean_reward"]
    assert load(f"{folder}:temperature=0").temperature == 0


def test_a_function_cannot_be_resumed_and_loses_nothing_by_it(own, tmp_path):
    config = own("report(load('greedy'))\nplay(task.make_vec(16), 10**6)", steps=10**6)
    assert train(config, tmp_path / "run", watch=until(500)) is None
    before = contents(tmp_path / "run")
    with pytest.raises(ValueError, match="cannot be resumed"):
        train(config, tmp_path / "run", resume=True)
    assert contents(tmp_path / "run") == before
    assert type(load(tmp_path / "run")) is type(load("greedy"))


def test_a_loop_may_end_within_one_batch_of_its_budget(own, tmp_path):
    body = "play(task.make_vec(16, autoreset_mode='same_step'), steps // 16 + 1)\nreturn load('greedy')"
    assert train(own(body), tmp_path / "run")
    assert read(tmp_path / "run", "evaluation")["training"]["steps"] == 512 + 16


def test_single_envs_that_are_stepped_together_are_one_batch(own, tmp_path):
    body = """
        import gymnasium
        play(gymnasium.vector.SyncVectorEnv([task.make] * 7, autoreset_mode="SameStep"), steps // 7 + 1)
        return load("greedy")
    """
    assert train(own(body), tmp_path / "run")
    assert read(tmp_path / "run", "evaluation")["training"]["steps"] == 518


ENDLESS = "play(task.make_vec(16, autoreset_mode='same_step'), 10**9)"
OVERRAN = "overran its budget of 512 steps, and was stopped at 528"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (ENDLESS, OVERRAN),
        (f"while True:\n    try: {ENDLESS}\n    except Exception: pass", OVERRAN),
        (f"try: {ENDLESS}\nexcept BaseException: return load('greedy')", OVERRAN),
        ("pass", "returned no agent, but None"),
        ("return len", "returned no agent, .*PolicyAgent"),
        ("return 'done'", "returned no agent, but 'done': unknown agent"),
        ("report(3)", "reported no agent, but 3"),
        ("{}['oops']", r"failed in learn: KeyError: 'oops' \(line 14\)"),
        ("open('missing.pt')", "failed in learn: FileNotFoundError"),
        ("raise SystemExit(0)", "failed in learn: SystemExit"),
    ],
)
def test_what_a_function_does_wrong_is_named(body, message, own, tmp_path):
    with pytest.raises(ValueError, match=f"mine.py:train {message}"):
        train(own(body), tmp_path / "run")
    assert not (tmp_path / "run/model.zip").exists()


def test_a_function_may_name_its_agent(own, tmp_path):
    assert train(own("report('random')\nplay(task.make_vec(2), 1)\nreturn 'greedy'"), tmp_path / "run")
    assert type(load(tmp_path / "run")) is type(load("greedy"))


def test_a_policy_agent_is_shown_the_observations_of_its_task(own, tmp_path):
    body = """
        play(envs := task.make_vec(2), 1)
        weights = np.zeros((envs.single_observation_space.shape[0], 57))
        return PolicyAgent(lambda observations: observations @ weights)
    """
    assert train(own(body, network={"memory": False}), tmp_path / "run")
    assert load(tmp_path / "run").layout.id == "no-memory-v0"


@pytest.mark.parametrize(
    ("network", "asked", "said"),
    [({}, "encoding='sorted'", ""), ({"encoding": "sorted"}, "", ""), ({}, "", "encoding='sorted'")],
)
def test_a_function_chooses_its_encoding(network, asked, said, own, tmp_path):
    body = f"""
        envs = task.make_vec(2, {asked})
        assert task.make({asked}).action_space == envs.single_action_space
        return PolicyAgent(lambda seen: np.zeros((len(seen), 9)), {said})
    """
    assert train(own(body, network=network | {"memory": False}), tmp_path / "run")
    assert load(tmp_path / "run").layout.id == "sorted-no-memory-v0"


def test_an_sb3_model_that_overruns_is_told_why_and_kept(own, tmp_path):
    body = """
        from sb3_contrib import MaskablePPO
        return MaskablePPO("MlpPolicy", task.make(), n_steps=320, n_epochs=1).learn(steps)
    """
    with pytest.raises(ValueError, match=r"overran its budget .* whole rollouts"):
        train(own(body), tmp_path / "run")
    assert not (tmp_path / "run/model.zip").exists()
    assert load(tmp_path / "run").policy.optimizer.state  # it has had an update


def test_an_agent_that_cannot_be_saved_is_evaluated_and_that_is_said(own, tmp_path):
    config = own("agent = load('greedy')\nagent.held = (each for each in ())\nreturn agent")
    with pytest.warns(UserWarning) as warned:
        assert train(config, tmp_path / "run")
    assert any("could not be saved" in str(warning.message) for warning in warned)
    with pytest.raises(ValueError, match=r"holds no agent: .*generator"):
        load(tmp_path / "run")


def test_what_is_saved_from_another_device_loads_on_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: torch.ones(tensor.shape))  # meta has no values
    held = torch.nn.Linear(2, 3, device="meta"), torch.zeros(2, device="meta"), torch.device("meta")
    layer, tensor, device = pickle.loads(pickled(held))
    assert layer(tensor.to(device)).tolist() == [3, 3, 3]
    assert isinstance(layer.weight, torch.nn.Parameter)


def test_opponents_that_a_function_never_met_are_named(own, tmp_path):
    config = own("task.all_seats(2)\nreturn load('greedy')", opponents=["self", "expert"])
    with pytest.warns(UserWarning, match="it never played expert"):
        train(config, tmp_path / "run")
    assert read(tmp_path / "run", "evaluation")["training"]["opponents"] == ["self"]


@pytest.mark.parametrize("opponents", ["self", "pool"])
def test_random_stands_in_for_a_function_until_it_has_reported(opponents, own, tmp_path):
    body = """
        def knocks():
            envs = task.make_vec(64, autoreset_mode="same_step")
            return sum(view.knocker == 1 for _ in [envs.reset()] for view in envs.views())
        assert knocks() > 0
        if keywords["reports"]:
            report(PolicyAgent(lambda seen: np.tile(-np.arange(57.0), (len(seen), 1)), temperature=0))
            assert knocks() == 0
        return "greedy"
    """
    config = own(body, opponents=opponents, custom={"arguments": {"reports": True}})
    assert train(config, tmp_path / "reports").summary.notes == []
    with pytest.warns(UserWarning, match="played random in place of itself"):
        train(own(body, opponents=opponents, custom={"arguments": {"reports": False}}), tmp_path / "never")


@pytest.mark.parametrize(
    ("body", "steps"),
    [
        ("play(gymnasium.make('ScatHand-v0'), 1)", 1),
        ("play(gymnasium.make_vec('ScatHand-v0', 8), 1)", 8),
        ("envs = ScatVecEnv(8); envs.step(first_legal(envs.reset()))", 8),
        ("envs = AllSeatsEnv(8); envs.step(envs.reset().masks.argmax(1))", 8),
        ("env = scat_v0.env(); env.reset(); env.step(52)", 1),
        ("Game().copy().step(52)", 1),
        ("report('greedy'); evaluate('greedy', 'random', games=2); exploitability('greedy', 'tiny')", 0),
        ("exploitability(type('Bot', (), {'act': lambda _, view: view.legal_actions[0]})(), 'tiny')", 0),
    ],
)
@pytest.mark.filterwarnings("ignore:.*not its task's")
def test_steps_on_an_env_of_its_own_are_counted_apart(body, steps, own, tmp_path):
    body = f"""
        import gymnasium
        from scat_agents.evaluation import evaluate
        from scat_agents.exact import exploitability
        from scat_env import AllSeatsEnv, Game, scat_v0
        from scat_env.sb3 import ScatVecEnv
        play(task.make_vec(4), 1)
        {body}
        return "greedy"
    """
    summary = train(own(body), tmp_path / "run").summary
    assert (summary.steps, summary.outside_steps, len(summary.notes)) == (4, steps, steps > 0)


def test_a_reported_agent_is_on_disk_when_report_returns(own, tmp_path):
    body = """
        for name in ("greedy", "expert"):
            report(name)
            assert type(load("run")) is type(load(name))
            play(task.make_vec(2), 1)
        return name
    """
    assert train(own(body), tmp_path / "run")


COUNTER = """
class Counter(Learner):
    def __init__(self, task, tables: int = 4):
        super().__init__(task)
        task.log({"made": 1})
        self.envs, self.rounds = task.make_vec(tables, autoreset_mode="same_step"), 0

    def advance(self):
        play(self.envs, 8)
        self.rounds += 1

    def agent(self):
        rounds = self.rounds
        return PolicyAgent(lambda observations: np.full((len(observations), 57), rounds))

    def save(self):
        return {"rounds": self.rounds}

    def restore(self, state):
        self.rounds = state["rounds"]

class Idle(Counter):
    def advance(self):
        pass

class Partial(Learner):
    pass

def short(task):
    pass
"""


def rounds_of(agent):
    return agent.function([0])[0, 0]


def test_a_learner_class_plays_itself_and_its_pool_and_resumes(own, tmp_path):
    settings = {"opponents": ["self", "pool"], "pool": {"snapshot_every": 128}}
    config, folder = (
        own(COUNTER, "Counter", custom={"arguments": {"tables": 16}}, **settings),
        tmp_path / "run",
    )
    assert train(config, folder, watch=until(256)) is None
    assert rounds_of(load(folder)) == 2
    assert b"made" in b"".join(contents(folder / "tensorboard").values())
    assert main(["train", "mine.py:Counter", "--resume", "--out", str(folder)]) == 0
    assert rounds_of(load(folder)) == 4

    snapshots = Run(config, folder, resume=True).task.rivals.snapshots
    assert [rounds_of(pickle.loads(snapshot)) for snapshot in snapshots] == [0, 1, 2, 3, 4]
    shutil.rmtree(folder / "checkpoints")
    before = contents(folder)
    with pytest.raises(ValueError, match="left as it is"):
        train(config, folder, resume=True)
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("member", "arguments", "message"),
    [
        ("Counter", {"table": 2}, "did you mean 'tables'"),
        ("Counter", {"tables": "many"}, "custom.arguments.tables: .*integer"),
        ("Partial", {}, "lacks the methods advance, agent, restore, save"),
        ("short", {}, r"must take \(task, steps, seed, report\)"),
        ("Idle", {}, "Idle takes no steps"),
    ],
)
def test_a_learner_that_cannot_work_is_refused(member, arguments, message, own, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(own(COUNTER, member, custom={"arguments": arguments}), tmp_path / "run")


CLAIMS = """
from stable_baselines3 import PPO

class Claims(PPO):
    def learn(self, steps, *args, **kwargs):
        self.num_timesteps += steps

class Hides(PPO):
    def train(self):
        self.num_timesteps = 0

class Deaf(PPO):
    def learn(self, steps, *args, **kwargs):
        observations = self.env.reset()
        while True:
            observations = self.env.step(first_legal(observations))[0]
"""


def test_an_sb3_class_is_not_believed_about_its_steps(own, tmp_path):
    custom = {"arguments": {"n_steps": 16}}
    with pytest.raises(ValueError, match="after only 0 steps"):
        train(own(CLAIMS, "Claims", custom=custom), tmp_path / "claims")
    with pytest.raises(ValueError, match="Deaf overran its budget"):
        train(own(CLAIMS, "Deaf", custom=custom), tmp_path / "deaf")
    assert train(own(CLAIMS, "Hides", custom=custom), tmp_path / "hides")
    assert read(tmp_path / "hides", "evaluation")["training"]["steps"] == 512


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_sb3s_classes_play_themselves_and_their_pool(algorithm, tmp_path):
    config = tiny(algorithm, opponents=["self", "pool"], pool={"snapshot_every": 128})
    assert train(config, tmp_path, watch=until(256)) is None
    assert train(read_config(tmp_path / "config.toml"), tmp_path, resume=True)
    assert read(tmp_path, "evaluation")["training"]["opponents"] == ["self", "pool"]
