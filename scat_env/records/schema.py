"""The shape of a record's JSON, checked by pydantic, and its complaints in the game's own words."""

from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    FailFast,
    PlainValidator,
    ValidationError,
    ValidationInfo,
)

from ..cards import parse_card
from ..checks import unknown, whole_number
from ..rules import Rules, rules_from
from ..runtime.view import Move
from .record import DISCARD, RECORD_FORMAT, VERBS, Hand, Record

T = TypeVar("T")

_ACTIONS = {verb: action for action, verb in VERBS.items()}
_WITH_CARD = ("draw", "take", DISCARD)
_NUMBERED = {"hands": "hand", "moves": "move"}
_ITEMS = {"cards": "a seat's cards"}
_WANTED = {  # by pydantic's type of error
    "model_type": "a JSON object",
    "dict_type": "a JSON object",
    "list_type": "a list",
    "string_type": "a name in quotes",
    "bool_type": "true or false",
    "float_type": "a number",
    "finite_number": "a number",
}


def _seats(info: ValidationInfo) -> int:
    assert info.context is not None
    return info.context["seats"]


def _known_format(version: Any) -> int:
    if version not in (RECORD_FORMAT, str(RECORD_FORMAT)) or version is True:
        raise ValueError(
            f"it has format {version!r:.40}, but this scat-env reads format {RECORD_FORMAT}; try upgrading it"
        )
    return RECORD_FORMAT


def _one_for_each_seat(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, list) or len(value) != _seats(info):
        raise ValueError(
            f"{info.field_name} must be a list with an entry for each of the {_seats(info)} seats, "
            f"not {value!r:.60}"
        )
    return value


def _some_hands(hands: list[T]) -> list[T]:
    if not hands:
        raise ValueError("hands is empty, but a game has at least one deal")
    return hands


def _dealer(seat: Any, info: ValidationInfo) -> int:
    return whole_number("dealer", seat, 0, _seats(info) - 1)


def _move(move: Any, info: ValidationInfo) -> Move:
    if not isinstance(move, list) or len(move) not in (2, 3):
        raise ValueError(f'a move looks like [0, "knock"] or [0, "draw", "10H"], not {move!r:.60}')
    seat, verb = whole_number("the seat", move[0], 0, _seats(info) - 1), str(move[1]).strip().lower()
    if verb not in _ACTIONS and verb != DISCARD:
        raise ValueError(unknown("move", move[1], [DISCARD, *_ACTIONS]))
    if (len(move) == 3) != (verb in _WITH_CARD):
        raise ValueError(f"{verb!r} {'needs a' if verb in _WITH_CARD else 'takes no'} card")
    if verb not in _WITH_CARD:
        return Move(seat, _ACTIONS[verb], None)
    card = parse_card(move[2])
    return Move(seat, _ACTIONS.get(verb, card), card)


_List = Annotated[list[T], FailFast()]  # only the first fault is told, so no more are gathered
_BySeat = Annotated[list[T], BeforeValidator(_one_for_each_seat)]
_Card = Annotated[int, PlainValidator(parse_card)]
_Loss = Annotated[int, PlainValidator(lambda loss: whole_number("each of losses", loss, 0))]


class _Fields(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False, extra="ignore")


class _Header(_Fields):
    """Checked first, as the rest depends on the number of seats."""

    format: Annotated[int, PlainValidator(_known_format)]
    rules: dict[str, Any]


class _HandFields(_Fields):
    dealer: Annotated[int, PlainValidator(_dealer)]
    cards: _BySeat[_List[_Card]]
    upcard: _Card
    moves: _List[Annotated[Any, PlainValidator(_move)]]
    losses: _BySeat[_Loss] | None

    def hand(self) -> Hand:
        cards = tuple(tuple(sorted(held)) for held in self.cards)
        losses = None if self.losses is None else tuple(self.losses)
        return Hand(self.dealer, cards, self.upcard, tuple(self.moves), losses)


class _GameFields(_Fields):
    players: _BySeat[str]
    returns: _BySeat[float]
    hands: Annotated[_List[_HandFields], AfterValidator(_some_hands)]
    finished: bool
    player_origins: _BySeat[str | None] = []

    def record(self, rules: Rules, source: str) -> Record:
        hands = tuple(fields.hand() for fields in self.hands)
        origins = tuple(self.player_origins)
        return Record(rules, tuple(self.players), hands, tuple(self.returns), self.finished, source, origins)


def record_from(game: Any, source: str) -> Record:
    """The record in parsed JSON. ValueError starts with `source`, and names the hand and the move."""
    try:
        rules = rules_from(_Header.model_validate(game).rules)
        return _GameFields.model_validate(game, context={"seats": rules.num_players}).record(rules, source)
    except ValidationError as error:
        raise ValueError(_first_fault(error, source)) from None
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def _first_fault(error: ValidationError, source: str) -> str:
    fault = error.errors()[0]
    where, whole, path = source, "a game record", list(fault["loc"])
    while len(path) > 1 and (name := _NUMBERED.get(str(path[0]))):
        where, whole, path = f"{where}, {name} {int(path[1]) + 1}", f"a {name}", path[2:]
    if fault["type"] == "value_error":
        return f"{where}: {fault['ctx']['error']}"
    if fault["type"] == "missing":
        return f"{where}: {whole} needs {path[0]!r}"
    what = _ITEMS.get(str(path[0]), f"each of {path[0]}") if len(path) > 1 else path[0] if path else whole
    return f"{where}: {what} must be {_WANTED.get(fault['type'], 'valid')}, not {fault['input']!r:.60}"
