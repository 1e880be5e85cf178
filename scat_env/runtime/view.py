"""What one seat may know. Observations and agents are built from this, never from the table."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..cards import (
    DRAW_STOCK,
    NUM_ACTIONS,
    NUM_CARDS,
    NUM_SORTED_ACTIONS,
    TAKE_DISCARD,
    card_text,
    members,
    replace_illegal,
)
from ..engine.encoders import encoder_for
from ..engine.single import copy_views, encode_views, sort_hands
from ..engine.state import (
    ENDINGS,
    HALVES_PER_POINT,
    LOSS,
    PAST,
    PHASES,
    TALLY,
    THIRTY_ONE,
    VIEW,
    log_width,
    past_start,
)
from ..engine.turns import copy_callers_views
from ..observation import Layout, Memory, encoding_named, layout_for
from ..rules import Rules, turn_order

_ACTIONS = np.arange(NUM_ACTIONS)


class Move(NamedTuple):
    """One move: the `seat`, its `action`, and the `card` discarded or taken, or else None."""

    seat: int
    action: int
    card: int | None  # the card discarded, or taken from the pile; never one drawn from the stock


def moves_from(
    log: bytes, seats: list[int], upcard: int, throw_down: bool, shower: int | None
) -> tuple[Move, ...]:
    """`seats` were dealt in, in turn order. `shower` holds a dealt 31, and moves out of turn to show it."""
    moves: list[Move] = []
    place, top = 0, upcard
    blind_moves = len(seats) if throw_down else 0
    for action in log:
        seat = seats[place % len(seats)] if shower is None or len(moves) < blind_moves else shower
        if action < NUM_CARDS:
            top = action
        moves.append(Move(seat, action, top if action < NUM_CARDS or action == TAKE_DISCARD else None))
        place += action not in (DRAW_STOCK, TAKE_DISCARD)
    return tuple(moves)


class Past(NamedTuple):
    last: Any  # a PAST struct
    tallies: Array
    last_actions: bytes


def read_past(rules: Rules, past: bytes) -> Past:
    """`past` is a log row from `past_start` on."""
    last = np.frombuffer(past, PAST, 1)[0]
    tallies = np.frombuffer(past, TALLY, rules.num_players, PAST.itemsize)
    start = PAST.itemsize + tallies.nbytes
    return Past(last, tallies, past[start : start + last["logged"]])


def rewards_by_hand(rules: Rules, logs: Array, seats: Array) -> Array:
    """`[table, hand]` is what that hand of a series paid the table's seat in `seats`; 0 until it ends."""
    start = 2 * past_start(rules) + PAST.itemsize + rules.num_players * TALLY.itemsize
    losses = logs[:, start : start + (rules.hands or 0) * LOSS.itemsize].copy().view(LOSS)
    own = losses["losers"] >> seats[:, None] & 1
    others = sum(losses["losers"] >> seat & 1 for seat in range(rules.num_players)) - own
    return losses["lives"] * (others / (rules.num_players - 1) - own)


class _Showdown(NamedTuple):
    cards: tuple[tuple[int, ...], ...]
    scores: tuple[float | None, ...]
    losses: tuple[int, ...]
    reason: str
    knocker: int | None


class HandResult(_Showdown):
    """How a hand ended. It unpacks into the first five of these; the rest go by name only.

    Attributes:
        cards: By seat, the cards shown; none for a seat that was out.
        scores: By seat, their score; None for a seat that was out.
        losses: By seat, the lives lost.
        reason: `"knock"`, `"thirty_one"`, `"throw_down"`, `"stock_out"`, `"max_turns"` or `"redeal"`.
        knocker: The seat that knocked, or None.
        history: All of the hand's moves, as everyone saw them.
        dealer: The seat that dealt.
        upcard: The card that began the discard pile.
    """

    history: tuple[Move, ...] = ()
    dealer: int | None = None
    upcard: int | None = None

    def _replace(self, **fields: Any) -> "HandResult":
        changed = super()._replace(**fields)
        vars(changed).update(vars(self))
        return changed


def points(halves: int) -> float:
    whole, half = divmod(int(halves), HALVES_PER_POINT)
    return whole + 0.5 if half else whole


def _optional(number: Any) -> int | None:
    return None if number < 0 else int(number)


class View:
    """A read-only snapshot of what one seat may know. Envs and games make these, and agents are given them.

    Cards are numbers from 0 to 51, and sets of cards are sorted tuples.
    """

    __slots__ = ("_log", "_past", "_public", "_rules", "_struct")

    def __init__(self, rules: Rules, struct: Any, log: Array) -> None:
        self._rules = rules
        self._struct = struct
        self._public = struct["public"]
        self._log = log[: self._public["logged"]].tobytes()
        has_past = rules.episode != "hand" and len(log) == log_width(rules)
        self._past = log[past_start(rules) :].tobytes() if has_past else b""

    def _by_seat(self, field: str) -> list[Any]:
        return self._public["seats"][field][: self._rules.num_players].tolist()

    @property
    def rules(self) -> Rules:
        """The rules in force."""
        return self._rules

    @property
    def seat(self) -> int:
        """Whose view this is."""
        return int(self._struct["seat"])

    @property
    def hand(self) -> tuple[int, ...]:
        """The seat's own cards; none while players may still throw down."""
        return members(int(self._struct["hand"]))

    @property
    def legal_actions(self) -> tuple[int, ...]:
        """The actions open to this seat; none unless it is to move."""
        return members(int(self._struct["legal"]))

    @property
    def top(self) -> int | None:
        """The top discard, or None while the pile is empty."""
        return _optional(self._public["top"])

    @property
    def upcard(self) -> int:
        """The card that started this hand's discard pile."""
        return int(self._public["upcard"])

    @property
    def stock_size(self) -> int:
        """How many cards are left in the stock."""
        return int(self._public["stock_size"])

    @property
    def lives(self) -> tuple[int, ...]:
        """By seat, the pennies held."""
        return tuple(self._by_seat("lives"))

    @property
    def lives_lost(self) -> tuple[int, ...]:
        """By seat, in all the hands of this episode that have ended."""
        if not self._past:
            return tuple(self._by_seat("last_loss"))
        return tuple(read_past(self._rules, self._past).tallies["lives_lost"].tolist())

    @property
    def in_game(self) -> tuple[bool, ...]:
        """By seat, whether the player is still in."""
        seats = int(self._public["in_game"])
        return tuple(bool(seats >> seat & 1) for seat in range(self._rules.num_players))

    @property
    def knocker(self) -> int | None:
        """The seat that has knocked, or None."""
        return _optional(self._public["knocker"])

    @property
    def dealer(self) -> int:
        """The seat that dealt this hand."""
        return int(self._public["dealer"])

    @property
    def to_move(self) -> int | None:
        """The seat to move, or None when the episode is over."""
        return _optional(self._public["to_move"])

    @property
    def turn(self) -> int:
        """How many turns of this hand are complete."""
        return int(self._public["turn"])

    @property
    def hands(self) -> int:
        """How many hands have ended."""
        return int(self._public["hands"])

    @property
    def phase(self) -> str:
        """One of `"throw_down"`, `"show"` (a dealt 31), `"draw"`, `"discard"` and `"over"`."""
        return PHASES[self._public["phase"]]

    @property
    def buried(self) -> tuple[int, ...]:
        """The cards under the top discard, sorted."""
        return members(int(self._public["buried"]))

    @property
    def known(self) -> tuple[tuple[int, ...], ...]:
        """By seat, the cards that it took from the pile and still holds."""
        return tuple(members(cards) for cards in self._by_seat("took"))

    @property
    def history(self) -> tuple[Move, ...]:
        """This hand's moves so far, as everyone saw them."""
        if self.phase == "over":
            return self._ended_history(self._log, self.dealer, self.upcard, self.turn)
        in_game = self.in_game
        seats = [seat for seat in turn_order(len(in_game), self.dealer) if in_game[seat]]
        return moves_from(self._log, seats, self.upcard, self._rules.throw_down, None)

    def _ended_history(self, log: bytes, dealer: int, upcard: int, turns: int) -> tuple[Move, ...]:
        scores = self._by_seat("last_score")
        seats = [seat for seat in turn_order(len(scores), dealer) if scores[seat]]
        shower = None if turns else next((seat for seat in seats if scores[seat] == THIRTY_ONE), None)
        return moves_from(log, seats, upcard, self._rules.throw_down, shower)

    @property
    def last_hand(self) -> HandResult | None:
        """How the latest hand ended, or None during the first."""
        if self.hands == 0:
            return None
        scores = self._by_seat("last_score")
        shown = zip(self._by_seat("last_cards"), scores, strict=True)
        result = HandResult(
            cards=tuple(tuple(cards) if halves else () for cards, halves in shown),
            scores=tuple(points(halves) if halves else None for halves in scores),
            losses=tuple(self._by_seat("last_loss")),
            reason=ENDINGS[self._public["last_ending"]],
            knocker=_optional(self._public["last_knocker"]),
        )
        if self.phase == "over":
            result.history, result.dealer, result.upcard = self.history, self.dealer, self.upcard
        elif self._past:
            last, _, actions = read_past(self._rules, self._past)
            result.dealer, result.upcard = int(last["dealer"]), int(last["upcard"])
            result.history = self._ended_history(actions, result.dealer, result.upcard, last["turns"])
        return result

    def observation(self, memory: Memory = True, encoding: str = "cards") -> Array:
        """Return the vector that an env with these options would give this seat."""
        return ViewBatch.of([self]).observations(memory, encoding)[0]

    def _values(self) -> tuple[Any, ...]:
        names = (name for name, member in vars(View).items() if isinstance(member, property))
        return (*(getattr(self, name) for name in names), getattr(self.last_hand, "history", None))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def __repr__(self) -> str:
        hand = " ".join(map(card_text, self.hand))
        top = None if self.top is None else card_text(self.top)
        return f"View(seat={self.seat}, hand=[{hand}], top={top}, phase={self.phase}, turn={self.turn})"


def log_row(view: View) -> bytes:
    """As its table's, so far as the view goes: this hand's actions, and then any past in its place."""
    return view._log.ljust(past_start(view.rules), b"\0") + view._past if view._past else view._log


class ViewBatch:
    """Views from many tables with the same rules, for an agent that decides them all at once."""

    def __init__(self, rules: Rules, structs: Array, logs: Array) -> None:
        self.rules = rules
        self._structs = structs
        self._logs = logs

    @classmethod
    def of(cls, views: Iterable[View]) -> "ViewBatch":
        """Return a batch of these `views`, which must have the same rules."""
        views = list(views)
        if not views or any(view.rules != views[0].rules for view in views[1:]):
            raise ValueError("a batch needs at least one view, and all of them under the same rules")
        structs = np.empty(len(views), VIEW)
        rows = list(map(log_row, views))
        logs = np.zeros((len(views), max(map(len, rows))), np.int8)
        for row, view in enumerate(views):
            structs[row] = view._struct
            logs[row, : len(rows[row])] = np.frombuffer(rows[row], np.int8)
        return cls(views[0].rules, structs, logs)

    def __len__(self) -> int:
        return len(self._structs)

    def __getitem__(self, row: int) -> View:
        # A copy, so that a view holds no reference to other tables' cards.
        return View(self.rules, self._structs[row].copy(), self._logs[row])

    def __iter__(self) -> Iterator[View]:
        return (self[row] for row in range(len(self)))

    @property
    def seats(self) -> Array:
        """For each view, whose it is."""
        return self._structs["seat"].copy()

    @property
    def chances(self) -> Array:
        """For each view a number in [0, 1) that follows from the table's seed, to sample moves with."""
        return self._structs["chance"]

    def observations(self, memory: Memory = True, encoding: str = "cards") -> Array:
        """Return a row for each view: the vector that an env with these options would give."""
        return self.encoded(layout_for(memory, encoding))

    def encoded(self, layout: Layout) -> Array:
        """Return a row for each view, in this `layout` of the observation."""
        players = self.rules.num_players
        observations = np.empty((len(self), layout.size(players)), np.float32)
        logs = np.require(self._logs, np.int8, ["C", "W"])
        encode_views(encoder_for(layout, players), self._structs, logs, observations)
        return observations

    def masks(self, encoding: str = "cards") -> Array:
        """Return a row of booleans for each view, which marks its legal actions in this `encoding`."""
        actions = _ACTIONS if encoding == "cards" else self.card_actions(encoding) % 64  # -1 finds a 0
        return (self._structs["legal"][:, None] >> actions & 1).astype(bool)

    def card_actions(self, encoding: str) -> Array:
        """`[view, action]` is what that action of the `encoding` stands for, or -1 for an empty place."""
        if encoding_named(encoding) == "cards":
            return np.tile(_ACTIONS, (len(self), 1))
        actions = np.tile(_ACTIONS[-NUM_SORTED_ACTIONS:], (len(self), 1))
        sort_hands(self._structs, actions)
        return actions

    def encoded_actions(self, actions: Any, encoding: str) -> Array:
        """Turn a legal action for each view, as `act_batch` returns them, into one of the `encoding`."""
        found = (self.card_actions(encoding) == np.reshape(actions, (len(self), 1))) & self.masks(encoding)
        if not found.any(axis=1).all():
            raise ValueError(f"the action for view {found.any(axis=1).argmin()} is not legal there")
        return found.argmax(axis=1)

    def actions(self, chosen: Any, encoding: str) -> Array:
        """Turn an action of the `encoding` for each view into one that `act_batch` may return.

        An illegal one is replaced as the envs replace it.
        """
        actions = self.card_actions(encoding)
        masks = self._structs["legal"][:, None] >> actions % 64 & 1
        return actions[np.arange(len(self)), replace_illegal(chosen, masks)]


def views_at(rules: Rules, tables: Array, logs: Array, rows: Array, seats: Array) -> ViewBatch:
    structs = np.empty(len(rows), VIEW)
    copy_views(tables, rows, seats, structs)
    return ViewBatch(rules, structs, logs[rows])


def callers_views(rules: Rules, tables: Array, logs: Array) -> ViewBatch:
    structs = np.empty(len(tables), VIEW)
    copy_callers_views(tables, structs)
    return ViewBatch(rules, structs, logs.copy())
