"""The game as OpenSpiel loads it: its parameters, its registration, and our agents as its policies."""

from typing import Any

import pyspiel
from open_spiel.python.policy import Policy

from ..cards import HAND_SIZE, NUM_ACTIONS, NUM_CARDS
from ..checks import whole_number
from ..contracts import GivesProbabilities
from ..engine.state import log_size
from ..rules import MAX_PLAYERS, Rules
from ..runtime.seating import check_can_play, resolve_agent
from .observers import SeatObserver, TextObserver
from .state import ScatState

_BY_CHANCE = -1  # as the parameter `dealer`
_SAME_IN_RULES = (
    "straight_flush",
    "min_knock",
    "throw_down",
    "stock_out",
    "max_turns",
    "knock_penalty",
    "stand_pat",
    "suits",
)


class ScatGame(pyspiel.Game):
    """Made by `pyspiel.load_game`. Its parameters are the rule options, `players` and `dealer`."""

    _type: Any  # each registered name has a subclass

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        chosen = self._type.parameter_specification | (params or {})
        self.rules = rules = Rules(
            episode="hand",
            num_players=chosen["players"],
            ranks=chosen["ranks"],
            three_of_a_kind=chosen["three_of_a_kind"] or None,
            **{name: chosen[name] for name in _SAME_IN_RULES},
        )
        dealer = whole_number("dealer", chosen["dealer"], _BY_CHANCE, rules.num_players - 1)
        self.dealer = None if dealer == _BY_CHANCE else dealer
        # Shimmy counts chance's moves against the game's length, and OpenSpiel bounds them by it.
        chance_nodes = 2 + (HAND_SIZE + 1) * rules.num_players + rules.max_turns
        info = pyspiel.GameInfo(
            num_distinct_actions=NUM_ACTIONS,
            max_chance_outcomes=NUM_CARDS,
            num_players=rules.num_players,
            min_utility=-float(rules.knock_penalty),
            max_utility=float(rules.knock_penalty),
            utility_sum=0.0,
            max_game_length=log_size(rules) + chance_nodes,
        )
        super().__init__(self._type, info, params or {})

    def new_initial_state(self) -> ScatState:
        return ScatState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> SeatObserver | TextObserver:
        if params:
            raise ValueError(f"a Scat observer takes no parameters, not {params}")
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        if kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return SeatObserver(self.rules, kind.perfect_recall)
        return TextObserver(kind.public_info, kind.private_info)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_game, (str(self),)  # OpenSpiel's own pickling drops a Python game's attributes


def _load_game(name: str) -> ScatGame:
    return pyspiel.load_game(name)


def register(name: str, rules: Rules) -> None:
    defaults = {option: getattr(rules, option) for option in _SAME_IN_RULES}
    defaults |= {"players": rules.num_players, "ranks": " ".join(rules.ranks)}
    game_type = pyspiel.GameType(
        short_name=name,
        long_name=name.replace("_", " ").title(),
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=pyspiel.GameType.Utility.ZERO_SUM,
        reward_model=pyspiel.GameType.RewardModel.TERMINAL,
        max_num_players=MAX_PLAYERS,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=defaults | {"three_of_a_kind": 0.0, "dealer": _BY_CHANCE},
    )
    pyspiel.register_game(game_type, type(ScatGame.__name__, (ScatGame,), {"_type": game_type}))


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
