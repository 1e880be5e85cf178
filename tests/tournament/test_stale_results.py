"""A stored pairing is used only if the very same files would be loaded again."""

import hashlib
import json
from pathlib import Path

import gymnasium as gym
import pytest
from sb3_contrib import MaskablePPO

from scat_agents.commands import main
from scat_agents.exact import solve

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
    MaskablePPO("MlpPolicy", gym.make("scat_env:ScatTiny-v1"), n_steps=64, seed=version).save(file)


def run_folder(version):
    Path("run/checkpoints").mkdir(parents=True, exist_ok=True)
    model(version, "run/model.zip")
    model(7, "run/checkpoints/step_0.zip")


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
    pytest.param("search:prior=ppo_x.zip,budget=8", model, marks=pytest.mark.slow),
    ("bot.py:Bot", neighbour),
    ("bot.py:Bot:path=weights.txt", weights),
]


def play(*agents):
    return main(["tournament", *agents, "--game=tiny", "--games=100", "--workers=0", "--out=out"])


def only_result():
    (file,) = Path("out").rglob("result.json")
    return file


def edit_stored(record=(), **digests):
    stored = json.loads(only_result().read_text())
    for side, digest in digests.items():
        stored["settings"][side]["file_digest"] = digest
    stored["record"].update(record)
    only_result().write_text(json.dumps(stored))


def reported():
    return json.loads(Path("out/report.json").read_text())["results"]


@pytest.mark.parametrize(("spec", "write"), [*UNNAMED_FILES, ("run", run_folder)])
def test_a_replaced_file_never_gets_the_old_figure(capsys, spec, write):
    write(0)
    assert (play("greedy", spec), play("greedy", spec)) == (0, 0)
    assert "1 of 1 are already finished" in capsys.readouterr().err
    write(1)
    edit_stored({"value": 1.234})
    assert play("greedy", spec) == 0
    assert reported()[0]["value"] != 1.234


def test_a_changed_entrant_replays_only_its_own_pairings(capsys):
    for version in (0, 1):
        neighbour(version)
        assert play("greedy", "random", "expert", "bot.py:Bot") == 0
    assert "3 of 6 are already finished" in capsys.readouterr().err


def test_a_file_that_is_not_loaded_may_go(capsys):
    run_folder(0)
    assert play("greedy", "run") == 0
    Path("run/checkpoints/step_0.zip").unlink()
    assert play("greedy", "run") == 0
    assert "1 of 1 are already finished" in capsys.readouterr().err


def test_a_first_release_result_stands_while_all_the_models_of_its_run_do():
    run_folder(0)
    assert play("greedy", "run") == 0
    models = Path("run/checkpoints/step_0.zip").read_bytes() + Path("run/model.zip").read_bytes()
    edit_stored({"value": 1.234}, against=hashlib.sha256(models).hexdigest()[:16])
    assert play("greedy", "run") == 0 and reported()[0]["value"] == 1.234
    model(1, "run/model.zip")
    assert play("greedy", "run") == 0 and reported()[0]["value"] != 1.234


def test_a_stored_interval_with_no_width_is_measured_again():
    assert play("greedy", "random") == 0
    true = reported()
    edit_stored({"value": 2.0, "ci95": [2.0, 2.0]})
    assert play("greedy", "random") == 0 and reported() == true


def test_a_module_that_only_a_pickle_imports_is_one_of_the_files(capsys):
    Path("bot.py").write_text(
        "import pickle\n"
        "class Bot:\n"
        "    def __init__(self): self.place = pickle.loads(b'cbots_model\\nPLACE\\n.')\n"
        "    def act(self, view): return view.legal_actions[self.place]\n"
    )
    for place in (0, -1):
        Path("bots_model.py").write_text(f"PLACE = {place}")
        assert play("greedy", "random", "bot.py:Bot") == 0
    assert "1 of 3 are already finished" in capsys.readouterr().err
