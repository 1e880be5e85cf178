"""PPO's loss in torch, and below it the same loss's gradients, derived by hand for the fused update.

A test checks the one against the other. To try a change to the first alone, set `TablePPO.compiled = False`.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES
from scat_env.surface import Struct, rule

from ..settings import PPOConfig
from .gae import NONE
from .rollout import Inputs, outputs_of

PULLS = ("reverse_kl", "reference_kl")
STATISTICS = ("policy_gradient_loss", "value_loss", "entropy", "approx_kl", "clip_fraction", *PULLS)
_ILLEGAL_LOGIT = -1e9  # finite, so that a chance of 0 times its logarithm is 0


@dataclass
class Minibatch:
    """Some decisions of one rollout. Each tensor has a row for each, and is on the learner's device."""

    inputs: Inputs
    logits: Tensor  # [decision, action], as the network gives them now
    values: Tensor
    legal: Tensor  # [decision, action]
    actions: Tensor
    old_log_probs: Tensor  # of the actions, when they were taken
    old_values: Tensor
    advantages: Tensor
    weights: Tensor  # 1, unless `advantage_share` left others out. The learner applies them to the loss
    scale: float  # the spread of the rollout's advantages
    logged: dict[str, Tensor] = field(default_factory=dict)  # a loss may add figures, one for each decision

    def log_probs(self, policy: Any = None) -> Tensor:
        """`[decision, action]`, among the legal actions: now, or without gradients for another policy."""
        logits = self.logits
        if policy is not None:
            with torch.no_grad():
                logits = outputs_of(policy, self.inputs)[0]
        return logits.masked_fill(~self.legal, _ILLEGAL_LOGIT).log_softmax(dim=1)


def ppo_loss(batch: Minibatch, settings: PPOConfig, ent_coef: float) -> Tensor:
    """For each decision: the clipped policy loss, plus the value loss, less the entropy bonus."""
    log_probs, clip = batch.log_probs(), settings.clip_range
    log_ratio = log_probs.gather(1, batch.actions[:, None]).squeeze(1) - batch.old_log_probs
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - clip, 1 + clip)
    advantages = (batch.advantages - (batch.weights * batch.advantages).mean()) / batch.scale
    policy_loss = -torch.min(advantages * ratio, advantages * clipped)
    value_loss = ((batch.values - batch.old_values - batch.advantages) / batch.scale) ** 2
    entropy = -(log_probs.exp() * log_probs).sum(dim=1)
    batch.logged.update(policy_gradient_loss=policy_loss, value_loss=value_loss, entropy=entropy)
    batch.logged.update(approx_kl=ratio - 1 - log_ratio, clip_fraction=clipped != ratio)
    return policy_loss + settings.vf_coef * value_loss - ent_coef * entropy


class Pulls(NamedTuple):
    """The KL terms that the losses of `mmd` and `nashpg` add to PPO's."""

    reverse_kl: float = 0.0  # the weight of the divergence from the policy that played the rollout
    reference_kl: float = 0.0  # and of that from `reference`
    reference: Any = None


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
