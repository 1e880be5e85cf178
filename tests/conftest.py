"""Settings for all tests. Having a conftest here also makes `import oracle` work."""

import os
import signal

import pytest

from scat_env.engine.jit.cache import CodeCache

# What `-m quick` runs: the tests whose ids begin so.
QUICK = (
    "tests/commands/test_rules_command.py",
    "tests/env/test_against_oracle.py",
    "tests/env/test_fronts.py",
    "tests/env/test_stories.py",
    "tests/play/test_replies.py",
    "tests/playthroughs/",
    "tests/records/test_records.py",
    "tests/test_manual.py::test_commands",
    "tests/test_manual.py::test_links",
    "tests/test_manual.py::test_the_readme",
    "tests/test_public_api.py",
    "tests/test_structure.py",
    "tests/training/test_private_names.py",
    "tests/training/test_training_config.py",
)

# Set before any test loads pygame or torch.
os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ.setdefault("OMP_NUM_THREADS", "1")

# The notice of a first compile would land in the stderr of whichever test came first.
CodeCache._announced = True

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(QUICK):
            item.add_marker("quick")
