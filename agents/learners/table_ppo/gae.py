"""Generalised advantage estimation for each seat: rewards go to the decisions of the seat that earned them.

A decision is linked to the same seat's next one, so advantages run along each player's own moves,
whoever moved in between.
"""

from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES
from scat_env.surface import as_int, has, kernel, struct

NONE = -1  # in place of a decision or a choice
OPEN, LAST = -1, -2  # in place of the next decision: not made yet, or there will be none

DECISION = struct(
    choices=("i1", MAX_CHOICES),  # the legal actions, padded with NONE
    chosen="i4",  # a place in `choices`
    log_prob="f4",
    reference=("f4", MAX_CHOICES),  # a reference policy's logit for each of `choices`, if there is one
    value="f4",
    reward="f4",  # paid to the seat before its next decision
    advantage="f4",
    weight="f4",  # in the loss; above 1 where it stands for others that were left out
    hands="i4",
    next="i4",
)


@kernel
def link(decisions: Array, first: int, latest: Array, seats: Array, hands: Array) -> None:
    """The decisions from `first` on, one for each table, become their seats' latest."""
    for row in range(len(seats)):
        decision, before = decisions[first + row], latest[row, seats[row]]
        decision.reward, decision.hands, decision.next = 0.0, hands[row], OPEN
        if before != NONE:
            decisions[before].next = first + row
        latest[row, seats[row]] = first + row


@kernel
def credit(decisions: Array, latest: Array, rewards: Array, ended: Array, in_game: Array) -> None:
    """Pay each seat's reward to its latest decision, and close those of seats that are done."""
    for row in range(len(latest)):
        for seat in range(latest.shape[1]):
            if latest[row, seat] != NONE:
                decision = decisions[latest[row, seat]]
                decision.reward += rewards[row, seat]
                if ended[row] or not has(as_int(in_game[row]), seat):
                    decision.next = LAST
                    latest[row, seat] = NONE


@kernel
def estimate_advantages(
    decisions: Array, gamma: float, gae_lambda: float, later_value: float, later_trace: float
) -> None:
    """Generalised advantage estimates. Where a hand ends, the last two scale what is carried back over it."""
    for index in range(len(decisions) - 1, -1, -1):
        decision = decisions[index]
        if decision.next == OPEN:
            decision.advantage = 0.0
        elif decision.next == LAST:
            decision.advantage = decision.reward - decision.value
        else:
            following = decisions[decision.next]
            ahead, trace = following.value, gae_lambda * following.advantage
            if following.hands != decision.hands:
                ahead, trace = later_value * ahead, later_trace * trace
            decision.advantage = decision.reward + gamma * (ahead + trace) - decision.value
