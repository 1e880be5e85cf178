"""tools/quickstart.py, with pip stood in for."""

import runpy
import subprocess
import sys
import venv
from pathlib import Path

import pytest

QUICKSTART = Path(__file__).parents[2] / "tools" / "quickstart.py"


@pytest.mark.parametrize(("build", "warned"), [("2.13.0+cpu", False), ("2.13.0", True)])
def test_a_cuda_torch_is_announced_before_its_libraries_are_fetched(
    tmp_path, monkeypatch, capsys, build, warned
):
    said_before = []

    def pip(command, **_):
        said_before.append(capsys.readouterr().err)
        (tmp_path / f"lib/python3/site-packages/torch-{build}.dist-info").mkdir(parents=True, exist_ok=True)

    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(subprocess, "run", pip)
    monkeypatch.setattr(venv, "create", lambda *_, **__: None)
    runpy.run_path(str(QUICKSTART))["install"](tmp_path, ".")
    assert ["CUDA" in said for said in said_before] == [False, warned]


def test_training_installs_no_development_tools_and_nothing_twice(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(subprocess, "run", lambda command, **_: asked.append(command[-1]))
    for made in ("bin/python", "lib/python3/site-packages/torch"):
        (tmp_path / made).mkdir(parents=True)
    script = runpy.run_path(str(QUICKSTART))
    for job in ("train", "train", "test", "site", "train"):
        script["install"](tmp_path, script["JOBS"][job][0])
    assert asked == [".", ".[dev]"]
