import pytest

from scat_agents.benchmark import sweep
from scat_agents.benchmark.suite import TASKS


@pytest.fixture(scope="module")
def few_games():
    """For runs in this process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(TASKS, "versus-hand", TASKS["versus-hand"].model_copy(update={"games": 400}))
        patch.setattr(sweep, "QUICK_SERIES", 4)
        yield
