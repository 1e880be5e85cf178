"""95% intervals for means. docs/evaluation.md gives the method and its measured coverage."""

import math

import numpy as np

from scat_env import Rules
from scat_env.arrays import Array

Interval = tuple[float, float] | tuple[None, None]  # one sample gives none
Limits = tuple[float, float]

RISK = 0.05  # the chance that an interval misses
_ROUNDING = 1e-12
_ADDED_DEALS = 2  # at each extreme, as in Agresti and Coull's interval for a proportion


def student_interval(samples: Array, risk: float = RISK) -> Interval:
    """Student's interval, for samples that are near normal, such as the scores of training seeds."""
    if len(samples) < 2:
        return None, None
    from scipy.special import stdtrit  # slow to import

    margin = stdtrit(len(samples) - 1, 1 - risk / 2) * np.std(samples, ddof=1) / math.sqrt(len(samples))
    return float(np.mean(samples) - margin), float(np.mean(samples) + margin)


def mean_interval(samples: Array, limits: Limits, trials: int | None = None, risk: float = RISK) -> Interval:
    """The interval of every figure that is measured over deals. It always has a width.

    Args:
        samples: A figure for each deal. With luck taken out, one may pass the limits.
        limits: The least and the most that the true mean can be.
        trials: How many chances a rare outcome had to show itself. The default is one for each deal.
        risk: The chance of missing the true mean.
    """
    if len(samples) < 2:
        return None, None
    # Student's interval alone is too narrow where an outcome has come up only a few times.
    low, high = student_interval(np.append(samples, [samples.min(), samples.max()] * _ADDED_DEALS), risk)
    assert low is not None and high is not None
    # An outcome at either limit may be too rare to have come up at all.
    unseen = -math.expm1(math.log(risk / 2) / (trials or len(samples)))
    (least, most), mean = limits, samples.mean().clip(*limits)
    low, high = min(low, mean - unseen * (mean - least)), max(high, mean + unseen * (most - mean))
    return float(max(low, least)), float(min(high, most))


def reward_interval(rewards: Array, rules: Rules) -> Interval:
    """For the mean reward, from each deal's mean over the seats, or any unbiased estimate of that."""
    return mean_interval(rewards, reward_limits(rules), reward_trials(len(rewards), rules))


def share_interval(shares: Array) -> Interval:
    """For a share of games, from each deal's share."""
    return mean_interval(shares, (0.0, 1.0))


def known_interval(samples: Array, truth: float) -> Interval | None:
    """Where the true mean is known beforehand, and every one of two or more samples bears it out."""
    if len(samples) < 2 or abs(samples - truth).max() > _ROUNDING:
        return None
    return min(truth, float(samples.mean())), max(truth, float(samples.mean()))


def reward_limits(rules: Rules) -> Limits:
    """No episode pays a seat less than the first, or more than the second."""
    rivals = rules.num_players - 1
    if rules.reward == "win":
        return -1 / rivals, 1
    if rules.episode != "match":
        hands = rules.hands or 1
        return -hands * rules.knock_penalty, hands * max(1, rules.knock_penalty / rivals)
    most_lost = rules.lives + rules.free_ride - 1 + rules.knock_penalty
    # A rival's loss is shared among all the others who are still in.
    return -most_lost, sum(most_lost / sharers for sharers in range(1, rivals + 1))


def reward_trials(deals: int, rules: Rules) -> int:
    """How many chances a rare reward had to show itself.

    Lives that a whole table loses, as to a 31, cancel over a deal's games, so a deal counts as nearly one
    trial for each seat. The reward for a win is a share of games, which has no such help.
    Each hand of a series is a trial too.
    """
    return deals * (rules.hands or 1) * (rules.num_players - 1) if rules.reward == "lives" else deals
