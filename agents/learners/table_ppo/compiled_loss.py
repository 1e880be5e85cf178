"""The gradients of the stock losses, derived by hand: autograd is slow on such small arrays."""

import functools
import hashlib
import inspect
import math
from types import CodeType
from typing import Any, NamedTuple

from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES
from scat_env.surface import Struct, kernel, rule

from .gae import NONE
from .minibatch import Minibatch

PULLS = ("reverse_kl", "reference_kl")
STATISTICS = ("policy_gradient_loss", "value_loss", "entropy", "approx_kl", "clip_fraction", *PULLS)

# Of the sources that these gradients were derived from. Renew one only together with `decision_gradients`.
_STOCK_SOURCES = {"ppo": "1efff80b699cf615", "mmd": "e2602b325c0167cd", "nashpg": "1353e0abe4edcded"}


class Pulls(NamedTuple):
    """The KL terms that the losses of `mmd` and `nashpg` add to PPO's."""

    reverse_kl: float = 0.0  # the weight of the divergence from the policy that played the rollout
    reference_kl: float = 0.0  # and of that from `reference`
    reference: Any = None


def is_compiled(learner: Any) -> bool:
    """Whether its loss is a stock one. One that was overridden, replaced or edited in place is not."""
    return loss_digest(learner) in _STOCK_SOURCES.values()


def loss_digest(learner: Any) -> str | None:
    losses = [vars(each)["loss"] for each in (learner, *type(learner).__mro__) if "loss" in vars(each)]
    return source_digest(*(getattr(each, "__code__", None) for each in (*losses, Minibatch.log_probs)))


@functools.cache
def source_digest(*codes: CodeType) -> str | None:
    try:
        return hashlib.sha256("".join(map(inspect.getsource, codes)).encode()).hexdigest()[:16]
    except (OSError, TypeError):  # there is no source to read
        return None


class LossTerms(NamedTuple):
    clip: float
    value_weight: float
    entropy_weight: float
    reverse_weight: float
    reference_weight: float
    scale: float  # the advantages' spread, which puts games with different stakes on one footing
    batch_size: int  # of which these decisions are a part


@rule
def mean_advantage(decisions: Array, indices: Array) -> float:
    mean = 0.0
    for index in indices:
        mean += decisions[index].weight * decisions[index].advantage / len(indices)
    return mean


@rule
def decision_gradients(
    decision: Struct,
    terms: LossTerms,
    centre: float,
    logits: Array,
    value: float,
    logit_gradients: Array,
    figures: Array,
) -> float:
    """Write the gradients of the legal actions' logits, add to the STATISTICS, and return the value's."""
    share = decision.weight / terms.batch_size
    choices, count, highest = decision.choices, 0, -math.inf
    while count < MAX_CHOICES and choices[count] != NONE:
        highest = max(highest, logits[choices[count]])
        count += 1
    total = weighted = 0.0
    for place in range(count):
        shifted = logits[choices[place]] - highest
        weight = logit_gradients[choices[place]] = math.exp(shifted)
        total, weighted = total + weight, weighted + weight * shifted
    log_total = highest + math.log(total)
    entropy = log_total - highest - weighted / total

    log_ratio = logits[choices[decision.chosen]] - log_total - decision.log_prob
    ratio, advantage = math.exp(log_ratio), (decision.advantage - centre) / terms.scale
    bounded = min(max(ratio, 1 - terms.clip), 1 + terms.clip)
    push = advantage * ratio if advantage * ratio <= advantage * bounded else 0.0
    if terms.reverse_weight:
        push -= terms.reverse_weight * ratio * log_ratio
    mean_lead = reference_total = 0.0  # the lead is that of a logit over the reference's
    if terms.reference_weight:
        for place in range(count):
            action, reference = choices[place], decision.reference[place]
            mean_lead += logit_gradients[action] / total * (logits[action] - reference)
            reference_total += math.exp(reference)
        figures[6] += share * (mean_lead - log_total + math.log(reference_total))
    for place in range(count):
        action = choices[place]
        chance = logit_gradients[action] / total
        spreading = terms.entropy_weight * chance * (logits[action] - log_total + entropy)
        if terms.reference_weight:
            spreading += (
                terms.reference_weight * chance * (logits[action] - decision.reference[place] - mean_lead)
            )
        logit_gradients[action] = share * (push * (chance - (place == decision.chosen)) + spreading)

    error = (value - decision.value - decision.advantage) / terms.scale
    figures[0] -= share * min(advantage * ratio, advantage * bounded)
    figures[1] += share * error * error
    figures[2] += share * entropy
    figures[3] += share * (ratio - 1 - log_ratio)
    figures[4] += share * (bounded != ratio)
    figures[5] += share * (ratio * log_ratio - (ratio - 1))
    return share * terms.value_weight * 2 * error / terms.scale


@kernel
def loss_gradients(
    decisions: Array,
    indices: Array,
    terms: LossTerms,
    logits: Array,
    values: Array,
    logit_gradients: Array,
    value_gradients: Array,
    figures: Array,
) -> None:
    """Write the loss's gradients and the STATISTICS into the last three arrays, which start at zero.

    A value is the first number in its row.
    """
    centre = mean_advantage(decisions, indices)
    for row in range(len(indices)):
        value_gradients[row, 0] = decision_gradients(
            decisions[indices[row]], terms, centre, logits[row], values[row, 0], logit_gradients[row], figures
        )
