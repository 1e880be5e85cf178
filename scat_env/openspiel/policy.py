"""This package's agents as OpenSpiel policies."""

from typing import Any

from open_spiel.python.policy import Policy

from ..contracts import GivesProbabilities
from ..runtime.seating import check_can_play, resolve_agent
from .game import ScatGame
from .state import ScatState


class AgentPolicy(Policy):
    """An agent as an OpenSpiel policy.

    Args:
        game: One of the Scat games, from `pyspiel.load_game`.
        agent: An agent of this package or its name, or any with `action_probabilities(view)`.
    """

    def __init__(self, game: ScatGame, agent: Any) -> None:
        super().__init__(game, list(range(game.num_players())))
        self.agent = resolve_agent(agent)
        check_can_play(self.agent, game.rules)
        if not isinstance(self.agent, GivesProbabilities):
            raise ValueError(f"{type(self.agent).__name__} needs action_probabilities(view) to be a policy")

    def action_probabilities(self, state: ScatState, player_id: int | None = None) -> dict[int, float]:
        view = state.view(player_id)
        probabilities = self.agent.action_probabilities(view)
        return {action: float(probabilities[action]) for action in view.legal_actions}
