"""Local best response: one step of policy improvement over the beliefs, and an estimate of what it gains."""

import copy
import math
import time

import numpy as np

from scat_env import Game, View
from scat_env.arrays import Array
from scat_env.contracts import Graded
from scat_env.runtime.threads import leave_if_abandoned
from scat_env.surface import batch_of_one

from ..beliefs.endgame import is_small, solve_endgame
from ..beliefs.filter import Player, RivalModel, card_set
from ..beliefs.posterior import SAMPLES, Belief, NoHandFits, belief_from
from ..beliefs.rollouts import roll_out

FEWEST_ROLLOUTS = 8  # for a budget
_FIRST_ROLLOUTS = 48
_DROP_AT = 2.0  # standard errors behind the leader
_RARE_LOGIT = 7.0  # a move so far behind is sampled once in a thousand times
_UNSEEN_SQUARES = 1.0  # as if one rollout had differed by a life, since a few may all agree by luck
# Means of n rollouts are noisy, so they are damped by this over n as well.
_DAMPING_FOR_NOISE = 4.0
_LEAST_DAMPING = 1e-9  # the prior still breaks ties
_FLOOR = 0.02  # the chance given to a move that a prior without logits never plays
_FEWEST_TO_JUDGE = 200  # rollouts, for a move that was chosen
_CHOOSING_FOR_JUDGING = 4  # the ratio of their rollouts


class OutOfTime(Exception):
    """A hand was given up at its deadline."""


class LocalResponse:
    """Its policy is `prior * exp(value / damping)`, with values in lives against rivals like `rival`.

    It samples from that if the prior mixes its moves, and else plays the likeliest. A move gets at most
    `budget` rollouts, and none if a network gives it less than `least_chance`.
    """

    def __init__(
        self, prior: RivalModel, rival: RivalModel, budget: int, damping: float, least_chance: float = 0.0
    ) -> None:
        self.prior, self.rival, self.budget, self.damping = prior, rival, budget, damping
        self._least_chance, self._doubting = least_chance, None
        if isinstance(prior.agent, Graded) and prior.agent.temperature == 0:
            agent = copy.copy(prior.agent)
            agent.temperature = 1.0
            self._doubting = RivalModel(agent)

    def choose(self, view: View, rng: np.random.Generator) -> int:
        leave_if_abandoned()
        own, moves = self.prior.player(view.rules), np.array(view.legal_actions)
        usual = own.policy_at(view)
        if self._doubting:
            chances = self._doubting.player(view.rules).policy_at(view).clip(min=np.finfo(float).tiny)
        else:
            chances = np.where(usual > 0, usual, _FLOOR)
        tried = (chances >= self._least_chance) | (usual == usual.max())
        if tried.sum() == 1:
            return int(moves[tried][0])
        try:
            belief = belief_from(view, self.rival, SAMPLES, rng)
        except NoHandFits:
            return int(own.act(batch_of_one(view))[0])
        leanings, samples = np.log(chances), bool(self.damping and usual.max() < 1)
        if is_small(belief):
            values = solve_endgame(belief, own, self.rival.player(view.rules)).best
            logits = (leanings + values / max(self.damping, _LEAST_DAMPING))[tried]
            moves = moves[tried]
        else:
            moves, logits = self._race(belief, moves[tried], leanings[tried], samples, rng)
        if samples:
            logits = logits + rng.gumbel(size=len(moves))
        return int(moves[logits.argmax()])

    def _race(
        self, belief: Belief, moves: Array, leanings: Array, samples: bool, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Double the rollouts, dropping the moves that are clearly behind. Returns the rest, with logits."""
        view = belief.view
        players = self.prior.player(view.rules), self.rival.player(view.rules)
        damping = self.damping + _DAMPING_FOR_NOISE / self.budget
        returns, slack = np.empty((len(moves), 0)), self.damping * (_RARE_LOGIT if samples else 1)
        while len(moves) > 1 and (done := returns.shape[1]) < self.budget:
            deals = belief.sample(min(max(done, _FIRST_ROLLOUTS), self.budget - done), rng)
            returns = np.hstack([returns, roll_out(view, deals, moves, *players, rng)])
            scores, count = returns.mean(axis=1) + damping * leanings, returns.shape[1]
            gaps = returns - returns[scores.argmax()]
            errors = np.sqrt(gaps.var(axis=1) * count + _UNSEEN_SQUARES) / count
            close = scores.max() - scores < _DROP_AT * errors + slack
            moves, leanings, returns = moves[close], leanings[close], returns[close]
        return moves, leanings + returns.mean(axis=1) / damping


def play_hand(
    game: Game,
    seat: int,
    response: LocalResponse,
    rival: RivalModel,
    rng: np.random.Generator,
    deadline: float = math.inf,
) -> float:
    """Finish the game, with `rival`, which has no noise, in the other seats. Returns the gain over the prior.

    A policy's lead over its prior is the expected sum, along its own hands, of the prior's advantage for each
    move that it makes. Each term is estimated afresh after the move is chosen, so the luck that made a move
    look good is not counted: the estimate has no bias, and little of the cards' luck.
    """
    own, other = response.prior.player(game.rules), rival.player(game.rules)
    responds = response.rival is rival and not response.damping
    rollouts = max(response.budget // _CHOOSING_FOR_JUDGING, _FEWEST_TO_JUDGE)
    gain, solved = 0.0, False
    while game.to_move is not None:
        leave_if_abandoned()
        if time.monotonic() > deadline:
            raise OutOfTime
        view = game.view(game.to_move)
        if view.seat != seat or len(view.legal_actions) == 1:
            game.step((own if view.seat == seat else other).act(batch_of_one(view))[0])
            continue
        usual = own.policy_at(view)
        belief = _exact_belief(view, rival, rng) if responds else None
        if belief and (solved or is_small(belief)):
            # It plays perfectly from here on, so all that it has yet to gain is known at once.
            endgame = solve_endgame(belief, own, other)
            gain += 0 if solved else endgame.best.max() - usual @ endgame.usual
            action, solved = view.legal_actions[endgame.best.argmax()], True
        else:
            action = response.choose(view, rng)
            change = (np.array(view.legal_actions) == action) - usual
            if change.any() and not solved:
                belief = belief or _exact_belief(view, rival, rng)
                gain += _worth(game, view, belief, change, (own, other), rollouts, rng)
        game.step(action)
    return float(gain)


def _exact_belief(view: View, rival: RivalModel, rng: np.random.Generator) -> Belief | None:
    try:
        return belief_from(view, rival, 1, rng) if sum(view.in_game) == 2 else None
    except NoHandFits:  # a network in torch may round a near tie one way alone, and another in a batch
        return None


def _worth(
    game: Game,
    view: View,
    belief: Belief | None,
    change: Array,
    players: tuple[Player, Player],
    rollouts: int,
    rng: np.random.Generator,
) -> float:
    """What a `change` in the moves' chances is worth. Without an exact belief, the real cards serve."""
    if belief and is_small(belief):
        return float(change @ solve_endgame(belief, *players).usual)
    deals = (
        belief.sample(rollouts, rng) if belief else np.tile(list(map(card_set, game.cards)), (rollouts, 1))
    )
    moves = np.array(view.legal_actions)[change != 0]
    return float(change[change != 0] @ roll_out(view, deals, moves, *players, rng).mean(axis=1))
