"""The adaptation track's Bayesian baseline, which keeps a posterior over the training rivals.

    scat evaluate benchmarks/bayesian_agent.py:Bayesian --against population:test --games 200

Each rival has a multinomial model of how it ends a hand and where it gets its cards, and a response: the
network of `adaptive`, shown that rival's long-run habits. The responses vote by the posterior.
Making it takes some seconds, in which it watches each rival.
"""

import numpy as np
from scipy.special import softmax

from scat_agents.base import LogitsAgent
from scat_agents.evaluation import evaluate
from scat_agents.zoo.adaptive import AdaptiveAgent
from scat_agents.zoo.populations import MEMBERS
from scat_env import Rules, ViewBatch
from scat_env.arrays import Array
from scat_env.contracts import Promise
from scat_env.observation import KNOCK_SCORE_BANDS, KNOCK_TURN_BANDS, LAST_HAND
from scat_env.surface import kernel, logs_of, structs_of, tally_of

SERIES = Rules(episode="series")
WATCHED_SERIES, LEAST_SHARE = 100, 0.02  # a rival with a smaller posterior has no vote
_SCORES, _TURNS = len(KNOCK_SCORE_BANDS), len(KNOCK_TURN_BANDS)
# The multinomials: no knock or its score; its turn; whether it failed; take or draw; a high discard or not.
_SIZES = (1 + _SCORES, _TURNS, 2, 2, 2)
_FAILED, _TAKES, _HIGH = np.cumsum(_SIZES)[1:-1].tolist()
_PAST = LAST_HAND.past_size(2)


@kernel
def _count(views: Array, logs: Array, counts: Array) -> None:
    for row in range(len(views)):
        public, out = views[row].public, counts[row]
        tally = tally_of(public, logs[row], 1 - views[row].seat)
        out[0] = public.hands - tally.knocks
        for band in range(_SCORES):
            out[1 + band] = tally.knocks_by_score[band]
        for band in range(_TURNS):
            out[1 + _SCORES + band] = tally.knocks_by_turn[band]
        out[_FAILED], out[_FAILED + 1] = tally.failed_knocks, tally.knocks - tally.failed_knocks
        out[_TAKES], out[_TAKES + 1] = tally.takes, tally.turns - tally.takes
        out[_HIGH], out[_HIGH + 1] = tally.high_throws, tally.turns - tally.high_throws


def counts_of(views: ViewBatch) -> Array:
    """For each view, how often the rival has done each thing."""
    if views.rules.num_players != 2 or views.rules.episode == "hand":  # the kernel trusts its input
        raise ValueError("Bayesian plays a heads-up series or match")
    counts = np.zeros((len(views), sum(_SIZES)))
    _count(structs_of(views), logs_of(views), counts)
    return counts


class _Watcher(AdaptiveAgent):
    """Keeps what it sees of the rival in the last hand of each series."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: list[Array] = []
        self.pasts: list[Array] = []

    def logits(self, views: ViewBatch) -> Array:
        last = structs_of(views)["public"]["hands"] + 1 == SERIES.hands
        if last.any():
            self.counts.append(counts_of(views)[last])
            self.pasts.append(views.observations(LAST_HAND.name)[last, :_PAST])
        return super().logits(views)


class Bayesian(LogitsAgent):
    promises = Promise.THREAD_SAFE | Promise.PURE
    trained_rules = SERIES

    def __init__(self) -> None:
        self.network, log_chances, pasts = AdaptiveAgent(), [], []
        for rival in MEMBERS["train"]:
            evaluate(watcher := _Watcher(), rival, SERIES, games=WATCHED_SERIES, purpose="training")
            counts = np.split(np.vstack(watcher.counts).sum(axis=0) + 1, np.cumsum(_SIZES)[:-1])
            log_chances.append(np.concatenate([np.log(each / each.sum()) for each in counts]))
            pasts.append(np.vstack(watcher.pasts).mean(axis=0))
        self.log_chances, self.pasts = np.array(log_chances), np.array(pasts)

    def posterior(self, views: ViewBatch) -> Array:
        """For each view, the chance of each training rival, from a uniform prior."""
        return softmax(counts_of(views) @ self.log_chances.T, axis=1)

    def logits(self, views: ViewBatch) -> Array:
        positions, votes = views.observations(), np.zeros(views.masks().shape)
        for past, shares in zip(self.pasts, self.posterior(views).T, strict=True):
            if len(rows := np.flatnonzero(shares >= LEAST_SHARE)):
                logits = self.network.logits_with_past(past, positions[rows])
                votes[rows] += shares[rows, None] * softmax(logits, axis=1)
        return np.log(votes + np.finfo(float).tiny)
