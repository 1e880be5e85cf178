from ...evaluation.entrants import *  # noqa: F403  (until the benchmark has moved)
