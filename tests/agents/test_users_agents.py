"""Agents that users write: their files, their copies and their faults."""

import pickle
import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import gymnasium as gym
import pytest

from scat_agents import Agent, load, zoo
from scat_agents.evaluation import evaluate
from scat_env import AgentError, score

BOT = """
import bot_settings

class MyBot:
    def __init__(self):
        import bot_late
        self.places = bot_settings.PLACE, bot_late.PLACE

    def act(self, view):
        return view.legal_actions[bot_settings.PLACE]
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_bot(folder, place):
    Path(folder).mkdir()
    Path(folder, "bot.py").write_text(BOT)
    for neighbour in ("bot_settings.py", "bot_late.py"):
        Path(folder, neighbour).write_text(f"PLACE = {place}")
    return f"{folder}/bot.py:MyBot"


def test_each_bot_gets_its_own_neighbours():
    first, second = write_bot("v1", 0), write_bot("v2", -1)
    assert [load(spec).places for spec in (first, second, first)] == [(0, 0), (-1, -1), (0, 0)]


def test_a_file_is_run_again_only_when_it_has_changed():
    spec = write_bot("v1", 0)
    bot = load(spec)
    assert type(load(spec)) is type(bot)
    Path("v1/bot.py").write_text(BOT + "    name = 'newer'\n")
    assert load(spec).name == "newer"


def test_an_env_with_a_bot_from_a_file_unpickles_in_another_process():
    env = gym.make("scat_env:Scat-v0", opponents=write_bot("v1", 0))
    env.reset(seed=3)
    Path("env.pickle").write_bytes(pickle.dumps(env))
    script = "import pickle; print(pickle.load(open('env.pickle', 'rb')).step(54)[0].sum())"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert printed.stdout.strip() == str(env.step(54)[0].sum()), printed.stderr


@pytest.mark.parametrize(
    "source", ["exit(0)", "class Bot:\n def act(self, view): 1\n def __init__(self): exit(0)"]
)
def test_a_bot_that_exits_is_an_error(source):
    Path("bot.py").write_text(source.replace("exit(0)", "raise SystemExit(0)"))
    with pytest.raises(ValueError, match="SystemExit"):
        load("bot.py:Bot")


def test_a_fault_in_check_rules_names_the_agent():
    class Picky:
        def act(self, view):
            return view.legal_actions[0]

        def check_rules(self, rules):
            assert rules.num_players == 3

    with pytest.raises(AgentError, match="'Picky' raised AssertionError"):
        evaluate(Picky())


def test_few_copies_of_a_bot_are_alive_at_once():
    alive, counts = weakref.WeakSet(), []

    class Large:
        def act(self, view):
            alive.add(self)
            counts.append(len(alive))
            return view.legal_actions[-1]

    evaluate(Large(), games=600)
    assert max(counts) <= 64


def test_a_batched_agent_goes_by_its_class():
    class First(Agent):
        def act_batch(self, views):
            return views.masks().argmax(axis=1)

    assert evaluate(First(), games=2).agent == "First"


def test_a_path_is_not_taken_for_a_name_and_may_leave_out_zip():
    Path("expert").mkdir()
    with pytest.raises(ValueError, match="not a run folder"):
        load(Path("expert"))
    shutil.copy(Path(zoo.__file__).with_name("champion.safetensors"), "saved.zip")
    with pytest.raises(ValueError, match=r"saved\.zip is not a whole model"):
        load("saved")


def test_rules_in_the_wrong_form_get_a_hint():
    with pytest.raises(ValueError, match="must be a Rules"):
        evaluate("greedy", rules=3)
    with pytest.raises(ValueError, match="must be a Rules"):
        score([0, 1, 2], rules=3)
