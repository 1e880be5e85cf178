"""tools/run_examples.py, short of installing anything."""

import subprocess
import sys
import venv
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "tools"))

import run_examples


def test_examples_are_chosen_by_the_start_of_their_names():
    chosen = run_examples.chosen_examples(["torchrl", "parallel_api.py"])
    assert [script.stem for script in chosen] == ["parallel_api", "torchrl_self_play"]


def test_an_unknown_name_is_refused_with_the_known_ones():
    with pytest.raises(SystemExit, match=r"no example is called 'keras'.*rllib_self_play"):
        run_examples.main(["keras"])


def test_the_frameworks_are_installed_once_after_the_project(tmp_path, monkeypatch):
    commands = []
    monkeypatch.setattr(subprocess, "run", lambda command, **options: commands.append(command))
    (tmp_path / "lib/python3/site-packages/torch").mkdir(parents=True)
    monkeypatch.setattr(venv, "create", lambda *arguments, **options: None)
    python = run_examples.install_frameworks(tmp_path)
    python.parent.mkdir()
    python.touch()
    run_examples.install_frameworks(tmp_path)
    assert [command[-1] for command in commands] == [".", str(run_examples.REQUIREMENTS)]


def test_a_failure_is_reported_and_stops_no_other_example(tmp_path, monkeypatch, capfd):
    (tmp_path / "bad.py").write_text("raise SystemExit(1)")
    (tmp_path / "good.py").write_text("print('good ran')")
    monkeypatch.setattr(run_examples, "EXAMPLES", tmp_path)
    monkeypatch.setattr(run_examples, "install_frameworks", lambda folder: Path(sys.executable))
    with pytest.raises(SystemExit, match=r"failed: bad$"):
        run_examples.main([])
    assert "good ran" in capfd.readouterr().out
