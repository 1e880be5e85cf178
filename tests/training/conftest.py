import functools

import pytest
from tiny_runs import tiny

from scat_agents.training import run


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The folder of a finished tiny run. Tests share it, and copy it before they change it."""

    @functools.cache
    def folder_of(algorithm="maskable_ppo", kind="suits"):
        folder = tmp_path_factory.mktemp(f"{algorithm}-{kind}")
        run.train(tiny(algorithm, network={"kind": kind}), folder)
        return folder

    return folder_of


@pytest.fixture(autouse=True)
def _no_pictures(request, monkeypatch):
    """Drawing takes longer than a tiny run, so only the test that asks for `pictures` does it."""
    if "pictures" not in request.fixturenames:
        monkeypatch.setattr(run, "draw_curve", lambda *arguments: None)


@pytest.fixture
def pictures():
    """See `_no_pictures`."""
