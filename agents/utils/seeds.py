"""Keeps the deals of training, tuning and reported evaluation apart, whatever seeds people choose."""

import numpy as np

from scat_env.checks import one_of, whole_number

PURPOSES = ("evaluation", "tuning", "training")


def first_stream(purpose: str, seed: int, *parts: int) -> int:
    """The start of a run of table streams. Runs lie at random among 2^63, so in practice never overlap."""
    entropy = [PURPOSES.index(one_of("purpose", purpose, PURPOSES)), whole_number("seed", seed, 0), *parts]
    return int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0]) >> 1
