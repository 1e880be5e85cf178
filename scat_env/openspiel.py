"""One hand of Scat as an OpenSpiel game. Importing this registers `scat`, `scat_tiny` and so on.

Actions are the env's. Chance picks the dealer, then each seat's cards, the upcard, and each card drawn.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from math import comb
from typing import Any, NamedTuple

import numpy as np

try:
    import pyspiel
    from open_spiel.python.policy import Policy
except ImportError as error:
    raise ImportError("scat_env.openspiel needs OpenSpiel: pip install 'scat-env[openspiel]'") from error

from .cards import (
    DRAW_STOCK,
    HAND_SIZE,
    KNOCK,
    NUM_ACTIONS,
    NUM_CARDS,
    PASS,
    TAKE_DISCARD,
    THROW_DOWN,
    action_text,
    card_text,
)
from .checks import whole_number
from .engine.state import log_size
from .game import Game
from .history import Move
from .observation import observation_size
from .rules import MAX_PLAYERS, Rules
from .seating import check_can_play, resolve_agent
from .small_games import SMALL_GAMES
from .view import View

__all__ = ["AgentPolicy", "ScatGame", "ScatState"]

_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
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
_TURN_STARTS = (DRAW_STOCK, TAKE_DISCARD, KNOCK, PASS)
_CARD_TEXTS = tuple(map(card_text, range(NUM_CARDS)))
_MOVE_WORDS = {
    DRAW_STOCK: "draws",
    TAKE_DISCARD: "takes",
    KNOCK: "knocks",
    THROW_DOWN: "throws down",
    PASS: "passes",
}


class _Position(NamedTuple):
    """All that has happened. It never changes, so OpenSpiel's many clones can share one."""

    rules: Rules
    dealer: int | None
    player: int = _CHANCE
    dealt: tuple[int, ...] = ()  # seat by seat, each hand in rising order; then the upcard
    game: Game | None = None  # once the deal is complete
    moves: tuple[Move, ...] = ()  # a draw has its card here, once chance has picked it
    restocks: tuple[tuple[int, tuple[int, ...]], ...] = ()  # after how many moves, and the new stock

    def __deepcopy__(self, memo: Any) -> "_Position":
        return self

    def chances(self) -> dict[int, float]:
        """Each hand is dealt from its lowest card up, so that the tree has it once and not six times."""
        if self.dealer is None:
            return _evenly(range(self.rules.num_players))
        if self.game:
            return _evenly(self.game.stock)
        rest = [card for card in self.rules.deck if card not in self.dealt]
        if len(self.dealt) == HAND_SIZE * self.rules.num_players:
            return _evenly(rest)
        held = len(self.dealt) % HAND_SIZE
        higher = [card for card in rest if not held or card > self.dealt[-1]]
        wanted = HAND_SIZE - held
        ways = {card: comb(len(higher) - place - 1, wanted - 1) for place, card in enumerate(higher)}
        return {card: count / comb(len(higher), wanted) for card, count in ways.items() if count}

    def after(self, action: int) -> "_Position":
        if self.player == _CHANCE:
            return self._after_chance(action)
        assert self.game
        move = Move(self.player, action, None)
        if action == DRAW_STOCK and action in self.game.legal_actions:
            return self._replace(player=_CHANCE, moves=(*self.moves, move))
        game, restocks = self.game.copy(), self.restocks
        game.step(action)
        if self.rules.stock_out == "reshuffle" and game.stock and not self.game.stock:
            restocks = (*restocks, (len(self.moves) + 1, game.stock))
        return self._replace(player=_player(game), game=game, moves=(*self.moves, move), restocks=restocks)

    def _after_chance(self, outcome: int) -> "_Position":
        if outcome not in self.chances():
            raise ValueError(f"chance cannot pick {outcome} here; its outcomes are {list(self.chances())}")
        if self.dealer is None:
            return self._replace(dealer=outcome)
        if self.game:
            game = self.game.copy()
            game.draw_next(outcome)
            game.step(DRAW_STOCK)
            draw = Move(self.moves[-1].seat, DRAW_STOCK, outcome)
            return self._replace(player=draw.seat, game=game, moves=(*self.moves[:-1], draw))
        players = self.rules.num_players
        if len(self.dealt) < HAND_SIZE * players:
            return self._replace(dealt=(*self.dealt, outcome))
        hands = [self.dealt_to((self.dealer + 1 + place) % players) for place in range(players)]
        deck = [*(card for lap in zip(*hands, strict=True) for card in lap), outcome]
        game = Game(self.rules, 0, {"deck": deck, "dealer": self.dealer})
        return self._replace(player=_player(game), dealt=(*self.dealt, outcome), game=game)

    def dealt_to(self, seat: int) -> tuple[int, ...]:
        return self.dealt[HAND_SIZE * seat : HAND_SIZE * (seat + 1)]

    @property
    def blind_moves(self) -> int:
        """How many moves are made before the players look at their cards."""
        return self.rules.num_players if self.rules.throw_down else 0

    def seen_in_deal(self, seat: int) -> tuple[int, ...]:
        blind = len(self.moves) < self.blind_moves and self.player != _TERMINAL
        return () if blind else self.dealt_to(seat)

    def story(self, seats: Iterable[int]) -> str:
        """All that these seats have seen, in order."""
        seats = list(seats)
        parts = [
            f"dealer {self.dealer}",
            *(f"{seat} gets {_text(self.seen_in_deal(seat))}" for seat in seats),
        ]
        if self.game:
            parts.append(f"upcard {_text(self.dealt[-1:])}")
        for seat, action, card in self.moves:
            drawn = f" {_text([card])}" if card is not None and seat in seats else ""
            parts.append(f"{seat} {_move_text(action)}{drawn}")
        if self.game and self.player == _TERMINAL:
            parts += [f"{seat} shows {_text(cards)}" for seat, cards in enumerate(self.game.cards)]
        return "; ".join(parts)


def _player(game: Game) -> int:
    seat = game.to_move
    return _TERMINAL if seat is None else seat


def _evenly(outcomes: Sequence[int]) -> dict[int, float]:
    return dict.fromkeys(outcomes, 1 / len(outcomes))


def _text(cards: Iterable[int]) -> str:
    return " ".join(_CARD_TEXTS[card] for card in cards)


def _move_text(action: int) -> str:
    return f"discards {_CARD_TEXTS[action]}" if action < NUM_CARDS else _MOVE_WORDS[action]


def _other_cards(position: _Position, observer: int, rng: random.Random) -> list[int]:
    """The cards dealt and drawn, in order, with those that the observer did not see picked afresh.

    A card that a rival shows came from any one of its unseen deals or draws out of the right stock.
    """
    cards = list(position.dealt)
    stock_of = dict.fromkeys(position.rules.deck, 0)  # for each card not yet placed, the stock that it was in
    unseen: dict[tuple[int, int], list[int]] = defaultdict(list)  # places in `cards`, by seat and stock

    def show(seat: int, card: int) -> None:
        if card in stock_of:
            places = unseen[seat, stock_of.pop(card)]
            cards[places.pop(rng.randrange(len(places)))] = card

    for place, card in enumerate(position.dealt):
        seat = place // HAND_SIZE
        if seat == position.rules.num_players or card in position.seen_in_deal(observer):
            del stock_of[card]
        else:
            unseen[seat, 0].append(place)
    restocks, stock = dict(position.restocks), 0
    for number, (seat, action, drawn) in enumerate(position.moves):
        if number in restocks:
            stock += 1
            stock_of |= dict.fromkeys(restocks[number], stock)
        if action < NUM_CARDS:
            show(seat, action)
        elif drawn is not None:
            cards.append(drawn)
            if seat == observer:
                del stock_of[drawn]
            else:
                unseen[seat, stock].append(len(cards) - 1)
    if position.game and position.player == _TERMINAL:
        for seat, hand in enumerate(position.game.cards):
            for card in hand:
                show(seat, card)
    for (seat, stock), places in unseen.items():
        for card in rng.sample([card for card, its in stock_of.items() if its == stock], len(places)):
            show(seat, card)
    for start in range(0, min(len(position.dealt), HAND_SIZE * position.rules.num_players), HAND_SIZE):
        hand = slice(start, min(start + HAND_SIZE, len(position.dealt)))
        cards[hand] = sorted(cards[hand])
    return cards


class ScatState(pyspiel.State):
    def __init__(self, game: "ScatGame") -> None:
        super().__init__(game)
        self._position = _Position(game.rules, game.dealer)

    def current_player(self) -> int:
        return self._position.player

    def is_terminal(self) -> bool:
        return self._position.player == _TERMINAL

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return list(self._position.chances().items())

    def _legal_actions(self, player: int) -> list[int]:
        return list(self._position.game.legal_actions) if self._position.game else []

    def _apply_action(self, action: int) -> None:
        self._position = self._position.after(action)

    def returns(self) -> list[float]:
        game = self._position.game
        return list(game.returns) if game else [0.0] * self._position.rules.num_players

    def _action_to_string(self, player: int, action: int) -> str:
        if player != _CHANCE:
            return action_text(action)
        return f"seat {action} deals" if self._position.dealer is None else card_text(action)

    def view(self, seat: int | None = None) -> View:
        """What this package's agents are shown: by default, the view of the seat to move."""
        if self._position.game is None:
            raise ValueError("there is no view before the deal is complete")
        return self._position.game.view(self.current_player() if seat is None else seat)

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "ScatState":
        """One of the states that this player cannot tell from this one, each with equal chance."""
        position, rng = self._position, random.Random(sampler())
        while True:  # until no other cards would have made a 31, or forbidden a knock
            state = self._replayed(_other_cards(position, player, rng))
            if state is not None and state._position.story([player]) == position.story([player]):
                return state

    def _replayed(self, cards: list[int]) -> "ScatState | None":
        """The same moves with other cards, if the rules allow them."""
        state, remaining = self.get_game().new_initial_state(), iter(cards)
        for step in self.full_history():
            is_card = step.player == _CHANCE and state._position.dealer is not None
            action = next(remaining) if is_card else step.action
            if state.current_player() != step.player or action not in state.legal_actions():
                return None
            state.apply_action(action)
        return state if state.current_player() == self.current_player() else None

    def __str__(self) -> str:
        return self._position.story(range(self._position.rules.num_players))


class _Observer:
    """The env's observation; with perfect recall, followed by the seat, the deal and every turn."""

    def __init__(self, rules: Rules, perfect_recall: bool) -> None:
        self._perfect_recall = perfect_recall
        self._place = {card: place for place, card in enumerate(rules.deck)}
        cards, turns = len(rules.deck), rules.max_turns + rules.num_players
        shapes: dict[str, tuple[int, ...]] = {"observation": (observation_size(rules.num_players),)}
        if perfect_recall:
            shapes |= {"seat": (rules.num_players,), "dealt": (cards,), "upcard": (cards,)}
            shapes |= {
                "moves": (turns, len(_TURN_STARTS)),
                "drawn": (turns, cards),
                "discards": (turns, cards),
            }
        ends = np.cumsum([np.prod(shape) for shape in shapes.values()])
        self.tensor = np.zeros(ends[-1], np.float32)
        pieces = zip(shapes.items(), np.split(self.tensor, ends[:-1]), strict=True)
        self.dict = {name: piece.reshape(shape) for (name, shape), piece in pieces}

    def set_from(self, state: ScatState, player: int) -> None:
        self.tensor.fill(0)
        position = state._position
        if position.game is None:
            return
        self.dict["observation"][:] = state.view(player).observation()
        if not self._perfect_recall:
            return
        self.dict["seat"][player] = self.dict["upcard"][self._place[position.dealt[-1]]] = 1
        self.dict["dealt"][[self._place[card] for card in position.seen_in_deal(player)]] = 1
        turn = -1
        for seat, action, drawn in position.moves[position.blind_moves :]:
            if action < NUM_CARDS:
                self.dict["discards"][turn, self._place[action]] = 1
                continue
            turn += 1
            self.dict["moves"][turn, _TURN_STARTS.index(action)] = 1
            if drawn is not None and seat == player:
                self.dict["drawn"][turn, self._place[drawn]] = 1

    def string_from(self, state: ScatState, player: int) -> str:
        position = state._position
        if self._perfect_recall or position.game is None:
            return f"seat {player}; {position.story([player])}"
        view = state.view(player)
        known = " | ".join(map(_text, view.known))
        return f"{view}; knocker {view.knocker}; buried {_text(view.buried)}; known {known}"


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
        # OpenSpiel takes the length of a Python game as its bound on chance nodes too.
        chance_nodes = 2 + (HAND_SIZE + 1) * rules.num_players + rules.max_turns
        info = pyspiel.GameInfo(
            num_distinct_actions=NUM_ACTIONS,
            max_chance_outcomes=NUM_CARDS,
            num_players=rules.num_players,
            min_utility=-float(rules.knock_penalty),
            max_utility=float(rules.knock_penalty),
            utility_sum=0.0,
            max_game_length=max(log_size(rules), chance_nodes),
        )
        super().__init__(self._type, info, params or {})

    def new_initial_state(self) -> ScatState:
        return ScatState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> _Observer:
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        if params or not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            raise ValueError("a Scat observer takes no parameters, and shows public and one seat's own cards")
        return _Observer(self.rules, kind.perfect_recall)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_game, (str(self),)  # OpenSpiel's own pickling drops a Python game's attributes


def _load_game(name: str) -> ScatGame:
    return pyspiel.load_game(name)


class AgentPolicy(Policy):
    """An agent of this package, or any with `action_probabilities(view)`, as an OpenSpiel policy."""

    def __init__(self, game: ScatGame, agent: Any) -> None:
        super().__init__(game, list(range(game.num_players())))
        self.agent = resolve_agent(agent)
        check_can_play(self.agent, game.rules)
        if not hasattr(self.agent, "action_probabilities"):
            raise ValueError(f"{type(self.agent).__name__} needs action_probabilities(view) to be a policy")

    def action_probabilities(self, state: ScatState, player_id: int | None = None) -> dict[int, float]:
        view = state.view(player_id)
        probabilities = self.agent.action_probabilities(view)
        return {action: float(probabilities[action]) for action in view.legal_actions}


def _register(name: str, rules: Rules) -> None:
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


_register("scat", Rules())
for _name, _rules in SMALL_GAMES.items():
    _register(f"scat_{_name}", _rules)
