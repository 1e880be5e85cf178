"""A stored pairing is used only if the very same files would be loaded again."""

import json
from pathlib import Path

import gymnasium as gym
import pytest
from sb3_contrib import MaskablePPO

from scat_agents.commands import main
from scat_agents.exact import solve
from scat_agents.utils.jobs.inputs import file_digest

BOT = """
{imports}
class Bot:
    name = "mine"
    def __init__(self, path=None):
        self.place = int(open(path).read()) if path else PLACE
    def act(self, view):
        return view.legal_actions[self.place]
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def model(version, file="ppo_x.zip"):
    MaskablePPO("MlpPolicy", gym.make("scat_env:ScatTiny-v0"), n_steps=64, seed=version).save(file)


def run_folder(version):
    Path("run/checkpoints").mkdir(parents=True, exist_ok=True)
    model(version, "run/model.zip")
    model(7, "run/checkpoints/step_1.zip")


def solution(version):
    Path("solved.safetensors").unlink(missing_ok=True)
    solve("tiny", target=(0.1, 0.001)[version]).save("solved.safetensors")


def neighbour(version):
    Path("bot.py").write_text(BOT.format(imports="from bots_helper import PLACE"))
    Path("bots_helper.py").write_text(f"PLACE = {-version}")


def weights(version):
    Path("bot.py").write_text(BOT.format(imports=""))
    Path("weights.txt").write_text(str(-version))


UNNAMED_FILES = [
    ("ppo_x", model),
    ("nash:file=solved.safetensors", solution),
    ("search:prior=ppo_x.zip,budget=8", model),
    ("bot.py:Bot", neighbour),
    ("bot.py:Bot:path=weights.txt", weights),
]


def play(*agents):
    return main(["tournament", *agents, "--game=tiny", "--games=100", "--workers=0", "--out=out"])


def only_result():
    (file,) = Path("out").rglob("result.json")
    return file


def as_version_0_1_stored_it(**record):
    stored = json.loads(only_result().read_text())
    for side in ("agent", "against"):
        entrant = stored["settings"][side]
        entrant["file_digest"] = file_digest(entrant["spec"], neighbours=False)
    stored["record"] |= record
    only_result().write_text(json.dumps(stored))


def reported():
    return json.loads(Path("out/report.json").read_text())["results"]


@pytest.mark.parametrize(("spec", "write"), [*UNNAMED_FILES, ("run", run_folder)])
def test_a_replaced_file_never_gets_the_old_figure(capsys, spec, write):
    write(0)
    assert (play("greedy", spec), play("greedy", spec)) == (0, 0)
    assert "1 of 1 are already finished" in capsys.readouterr().err
    write(1)
    assert play("greedy", spec) == 2
    assert "a file has changed" in capsys.readouterr().err


def test_a_file_that_is_not_loaded_may_go(capsys):
    run_folder(0)
    assert play("greedy", "run") == 0
    Path("run/checkpoints/step_1.zip").unlink()
    assert play("greedy", "run") == 0
    assert "1 of 1 are already finished" in capsys.readouterr().err


@pytest.mark.parametrize(("spec", "write"), UNNAMED_FILES)
def test_an_older_result_that_did_not_cover_every_file_is_played_again(capsys, spec, write):
    write(0)
    assert play("greedy", spec) == 0
    true = reported()
    as_version_0_1_stored_it(value=1.234)
    before = only_result().read_bytes()
    assert play("greedy", spec, "--seed", "1") == 2
    assert only_result().read_bytes() == before
    assert play("greedy", spec) == 0
    assert "is played again" in capsys.readouterr().err
    assert reported() == true
    assert only_result().with_name("result.unverified.json").read_bytes() == before


@pytest.mark.parametrize(("spec", "write"), [("ppo_x.zip", model), ("run", run_folder)])
def test_an_older_result_that_covered_every_file_stands(capsys, spec, write):
    write(0)
    assert play("greedy", spec) == 0
    as_version_0_1_stored_it(value=0.25, ci95=[0.125, 0.375])
    assert play("greedy", spec, "random") == 0
    assert "1 of 3 are already finished" in capsys.readouterr().err
    assert (0.25, [0.125, 0.375]) in [(result["value"], result["ci95"]) for result in reported()]
    write(1)
    assert play("greedy", spec) == 2


def test_an_older_interval_that_collapsed_is_widened():
    assert play("greedy", "random") == 0
    as_version_0_1_stored_it(value=2.0, ci95=[2.0, 2.0])
    assert play("greedy", "random") == 0
    assert reported()[0]["ci95"] == pytest.approx([4 * 0.025 ** (1 / 50) - 2, 2])
