"""Settings after any spec, and the files that an agent is made from."""

import shutil
import sys
from pathlib import Path

import pytest

import scat_agents
from scat_agents import load
from scat_agents.registry import load_with_sources, parse_settings, split_settings

PACKAGE = Path(scat_agents.__file__).parent
BOT = """
import numpy as np
from scat_agents import PolicyAgent

class Bot:
    def __init__(self, path, sizes=()):
        self.path, self.sizes = path, sizes

    def act(self, view):
        return view.legal_actions[0]

ready = PolicyAgent(lambda seen: np.zeros((len(seen), 57)))

def make(scale=1):
    return PolicyAgent(lambda seen: scale * seen[:, -57:])

def forgetful():
    pass
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bot.py").write_text(BOT)


def weights_at(name):
    return shutil.copy(PACKAGE / "zoo" / "champion.safetensors", name)


def sources(spec):
    return [path.relative_to(Path.cwd()).as_posix() for path in load_with_sources(spec)[1]]


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("a=1, b = 0.5,c=x.pt,d=false", {"a": 1, "b": 0.5, "c": "x.pt", "d": False}),
        ("sizes=(64,64),path=a,b.pt", {"sizes": (64, 64), "path": "a,b.pt"}),
        ("prior=greedy:knock_at=22,budget=9", {"prior": "greedy:knock_at=22", "budget": 9}),
        ("prior='m.zip:a=1,b=2',budget=9", {"prior": "m.zip:a=1,b=2", "budget": 9}),
        (r"a=C:\new\t.pt,b='C:\new'", {"a": r"C:\new\t.pt", "b": r"C:\new"}),
        ("path=[old]/w.pt,b=1", {"path": "[old]/w.pt", "b": 1}),
    ],
)
def test_settings_are_read(text, settings):
    assert parse_settings(text) == settings


def test_a_drive_letter_starts_no_settings():
    assert split_settings(r"C:\runs\lr=3\m.zip:temperature=1") == (r"C:\runs\lr=3\m.zip", "temperature=1")
    assert split_settings(r"C:\bot.py:Bot:path=D:\w.pt") == (r"C:\bot.py:Bot", r"path=D:\w.pt")


@pytest.mark.skipif(sys.platform == "win32", reason="its paths hold no colon")
def test_a_path_may_look_like_settings():
    file = weights_at("ppo:lr=3.safetensors")
    assert (load(file).temperature, load(f"{file}:temperature=2").temperature) == (0, 2)


def test_a_temperature_follows_any_network():
    file = weights_at("w.safetensors")
    for spec in ("champion", file, "bot.py:ready", "bot.py:make"):
        agent = load(f"{spec}:temperature=0.5")
        assert (agent.temperature, agent.name) == (0.5, f"{load(spec).name}:temperature=0.5")
        assert load(f"{spec}:temperature=0.5", temperature=2).temperature == 2
        assert load(spec).temperature != 0.5
    assert load("search:prior=champion:temperature=1,budget=9").prior.temperature == 1


def test_an_agent_given_with_a_temperature_is_left_as_it_was():
    champion = load("champion")
    assert load(champion) is champion
    assert load(champion, temperature=1).temperature == 1
    assert (champion.temperature, champion.name) == (0, "champion")


def test_a_class_gets_its_settings():
    bot = load("bot.py:Bot:path=bot.py:Other,sizes=(1,2)")
    assert (bot.path, bot.sizes) == ("bot.py:Other", (1, 2))


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ("champion:temprature=1", "did you mean 'temperature'"),
        ("champion:temperature=-1", "at least 0"),
        ("random:temperature=1", "has no settings"),
        ("greedy:22", "unknown greedy setting"),
        ("bot.py:Bot:pth=w.pt", "did you mean 'path'"),
        ("bot.py:Bot:path=w.pt,temperature=1", "unknown bot.py:Bot setting 'temperature'"),
        ("bot.py:Bot", "could not be made.*path"),
        ("bot.py:forgetful", "returned None"),
        ("bot.py:np", "is not an agent"),
        ("bot.py:temperature=1", "name the agent's class"),
        ("runs/none:temperature=1", "no run folder or model file at runs/none$"),
    ],
)
def test_a_bad_spec_is_explained(spec, complaint):
    with pytest.raises(ValueError, match=complaint):
        load(spec)


def test_sources_are_the_files_that_were_read():
    file = weights_at("w.safetensors")
    solution = shutil.copy(PACKAGE / "exact" / "nash_tiny.safetensors", "solved.safetensors")
    assert sources("champion") == sources("search") == sources("nash") == []
    assert sources(f"search:prior={file}:temperature=1") == [file]
    assert sources(f"nash:file={solution}") == [solution]
    assert sources(f"bot.py:Bot:path={file}") == ["bot.py", file]
    Path("checkpoint").mkdir()
    weights_at("checkpoint/arrays")
    assert sources("bot.py:Bot:path=checkpoint") == ["bot.py", "checkpoint/arrays"]
    assert sources("bot.py:Bot:path=.") == ["bot.py"]


def test_sources_hold_what_a_file_imports_and_loads_whoever_did_so_first():
    file = weights_at("w.safetensors")
    Path("kit").mkdir()
    Path("kit/__init__.py").write_text("from . import heat")
    Path("kit/heat.py").write_text("HEAT = 1")
    source = f"import kit, scat_agents\nagent = scat_agents.load({file!r}, temperature=kit.heat.HEAT)"
    for name in ("first.py", "second.py", "first.py"):
        Path(name).write_text(source)
        assert set(sources(f"{name}:agent")) == {name, file, "kit/__init__.py", "kit/heat.py"}
    Path("kit/heat.py").write_text("HEAT = 2")
    assert [load(f"{name}:agent").temperature for name in ("first.py", "second.py")] == [2, 2]
