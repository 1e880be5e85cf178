"""Plays a hand by search, and estimates what that gains over the prior with little of the cards' luck.

A policy's lead over its prior is the expected sum, along its own hands, of the prior's advantage for each
move that it makes. Each term is estimated afresh after the move is chosen, so the luck that made a move
look good is not counted, and the estimate has no bias.
"""

import numpy as np

from scat_env import Game, View
from scat_env.arrays import Array
from scat_env.runtime.threads import leave_if_abandoned
from scat_env.surface import batch_of_one

from .asking import Player, card_set
from .endgame import is_small, solve_endgame
from .holdings import Belief, NoHandFits, belief_from
from .improving import Improver
from .model import RivalModel
from .rollouts import roll_out

_FEWEST_ROLLOUTS = 200
_CHOOSING_FOR_JUDGING = 4  # rollouts


def play_hand(
    game: Game, seat: int, improver: Improver, rival: RivalModel, rng: np.random.Generator
) -> float:
    """Finish the game, with `rival`, which has no noise, in the other seats. Returns the gain in lives."""
    own, other = improver.prior.player(game.rules), rival.player(game.rules)
    responds = improver.rival is rival and not improver.damping
    rollouts = max(improver.budget // _CHOOSING_FOR_JUDGING, _FEWEST_ROLLOUTS)
    gain, solved = 0.0, False
    while game.to_move is not None:
        leave_if_abandoned()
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
            action = improver.choose(view, rng)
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
