from ...commands.jobs import *  # noqa: F403  (until the benchmark has moved)
