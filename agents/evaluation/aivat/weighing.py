"""How much of the measured luck to take out of each deal."""

import numpy as np

from scat_env.arrays import Array

_TRUST = 3.0  # in weights of 1, as a sum of squared luck: that of about a dozen deals of one hand


def without_luck(rewards: Array, luck: Array) -> Array:
    """Each deal's reward less its `luck[deal, kind]`, weighted.

    A weight of 1 is best for agents that play like the yardstick, and may add noise for others. So the
    weights are fitted by least squares, but only on the deals before: they cannot then bias a deal, and
    playing more deals changes no earlier figure.
    """

    def before(terms: Array) -> Array:
        return np.cumsum(terms, axis=0) - terms

    # The luck has a mean of 0, so centring the rewards only makes the fit less noisy.
    centred = rewards - before(rewards) / np.arange(len(rewards)).clip(min=1)
    squares = before(luck[:, :, None] * luck[:, None, :]) + _TRUST * np.eye(luck.shape[1])
    products = before(luck * centred[:, None]) + _TRUST
    weights = np.linalg.solve(squares, products[:, :, None])[:, :, 0]
    return rewards - (weights * luck).sum(axis=1)
