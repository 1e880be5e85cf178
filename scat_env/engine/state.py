"""The structs that hold a game. Sets of cards, actions and seats are bit sets in an integer.

A table keeps all that is common knowledge in `public`. A view is that struct plus one seat's own
cards and legal moves, so code that is handed a view has nothing secret within reach.
"""

import functools
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..arrays import Array
from ..cards import HAND_SIZE, NUM_CARDS
from ..observation import KNOCK_SCORE_BANDS, KNOCK_TURN_BANDS
from ..rules import MAX_PLAYERS, MAX_SCORE, STOCK_OUTS, Rules

# Compiled code reads structs by attribute, which NumPy's own types do not describe.
Struct: TypeAlias = Any

HALVES_PER_POINT = 2  # three of a kind may score 30.5
THIRTY_ONE = MAX_SCORE * HALVES_PER_POINT
NO_CARD = NOBODY = -1
CALLER = -1  # in place of an agent: whoever calls `step` plays this seat
SETTLED = -2  # in place of the agent to move: the caller has been paid and shown this table
TABLE_SPANS = 2  # see `used_spans`
LEAST_ACTIONS = 32  # that a log row with a past has room for, in each of its two hands

PHASES = ("throw_down", "show", "draw", "discard", "over")
THROWING, SHOWING, DRAWING, DISCARDING, OVER = range(len(PHASES))
ENDINGS = ("knock", "thirty_one", "throw_down", "stock_out", "max_turns", "redeal")
BY_KNOCK, BY_THIRTY_ONE, BY_THROW_DOWN, BY_STOCK_OUT, BY_MAX_TURNS, BY_REDEAL = range(len(ENDINGS))
SHOWDOWN, RESHUFFLE, REDEAL = range(len(STOCK_OUTS))


def struct(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


RULES = struct(
    deck="i8",
    max_turns="i4",
    past_at="i4",  # where a log row's past begins
    hands="i2",  # 0 unless it is a series
    lives="i2",
    knock_penalty="i2",
    num_players="i1",
    three_of_a_kind="i1",  # in halves, like every score here; 0 when not played
    min_knock="i1",
    stock_out="i1",
    free_ride="?",
    straight_flush="?",
    throw_down="?",
    stand_pat="?",
    match="?",
    pays_win="?",
)
PUBLIC_SEAT = struct(
    took="i8",  # taken from the pile and still held
    threw="i8",
    passed="i8",
    hands_played="u4",
    draws="u2",  # a seat has at most half of MAX_TURNS
    takes="u2",
    lives="i2",
    last_loss="i2",
    last_cards=("i1", HAND_SIZE),  # shown when the last hand ended
    last_score="i1",  # 0 for a seat that was not in that hand
    threw_last="i1",
    took_last="?",
)
PUBLIC = struct(
    buried="i8",
    rules=RULES,
    hands="i8",
    turn="i4",
    logged="i4",  # actions in this hand's log
    in_game="i2",
    phase="i1",
    to_move="i1",
    dealer="i1",
    knocker="i1",
    upcard="i1",
    top="i1",
    under_top="i1",
    just_taken="i1",
    stock_size="i1",
    last_ending="i1",
    last_knocker="i1",
    seats=(PUBLIC_SEAT, MAX_PLAYERS),
)
PRIVATE_SEAT = struct(
    hand="i8",
    unpaid="f8",  # reward that has not been collected yet
    agent="i2",
    pool="i2",  # 0, or 1 + the place of the first DRAW of the population that fills this seat
    knocks="u4",  # this and the next two count over an episode
    safe_knocks="u4",
    thirty_ones="u4",
)
TABLE = struct(
    stream="u8",  # every episode's chance follows from this and `episodes`
    episode_key="u8",
    hand_key="u8",
    legal="i8",
    episodes="i8",
    steps="i8",
    callers_steps="i8",
    cards_drawn="i4",
    row="i4",  # its place in its batch, and so in the policies' notes
    callers="i2",  # the seats whose agent is CALLER
    noted="i2",  # the seats whose notes are of this episode
    anchor="i1",  # draws go by the distance from this seat, so that duplicate games get the same rivals
    refused="?",  # a policy with a past chose an illegal action
    stacked="i1",  # how many cards at the top of the stock were handed in
    moved="?",  # the caller has moved and awaits its reward
    closed="?",  # the caller has been told that the episode is over
    stock=("i1", NUM_CARDS),  # the top is at stock_size - 1
    seats=(PRIVATE_SEAT, MAX_PLAYERS),
    public=PUBLIC,
)
VIEW = struct(seat="i8", hand="i8", legal="i8", chance="f8", public=PUBLIC)
SETUP = struct(lives=("i2", MAX_PLAYERS), dealer="i1", stacked="i1", deck=("i1", NUM_CARDS))
# A compiled function that writes part of an observation: so many numbers, from this byte of the row on.
WRITER = struct(address="i8", offset="i8", size="i8", memory="?")
ENCODER = struct(position=WRITER, history=WRITER)  # the history's address is 0 where the layout has none
OPTIONS = struct(  # how a batch is played
    allowance="i8",
    time_limit="i8",
    span="i8",  # tables that go through the loop together
    address="i8",  # of `block_server()`, or 0 where no policy needs it
    draws="i8",  # the address of the DRAW structs, or 0 where no population is seated
    movers="i8",  # the address of an int16 for each table: the agent that it waits for, CALLER or SETTLED
    encoder=ENCODER,
    places="i8",  # in the sorted encoding, the address of an int64 for each table: the places last shown
)
# A member of a population. It is drawn if a number in [0, 1) is below its `limit`, and no earlier one's.
DRAW = struct(limit="f8", agent="i4", members="i4")

# What `past.py` keeps in a log row.
PAST = struct(logged="i8", turns="i4", upcard="i1", dealer="i1")  # of the last hand
TALLY = struct(  # of one seat, over the episode's hands that have ended
    lives_lost="i8",
    turns="u4",  # on which it drew or took
    takes="u4",
    high_throws="u4",
    scores="u4",  # the sum of those that it showed
    knocks="u4",
    failed_knocks="u4",
    knock_scores="u4",
    knocks_by_score=("u4", len(KNOCK_SCORE_BANDS)),
    knocks_by_turn=("u4", len(KNOCK_TURN_BANDS)),
    last_turns="u2",
    last_takes="u2",
    lowest_knock="i1",
)
LOSS = struct(losers="i2", lives="i2")  # all who lose in one hand lose the same


class SeatView(NamedTuple):
    """A view as compiled code passes it on. (Numba cannot return one.)"""

    public: Struct
    seat: int
    hand: int
    legal: int


def log_size(rules: Rules) -> int:
    """The most actions in one hand: a lap of passes, all the turns, and the lap after a knock."""
    return rules.num_players + 2 * (rules.max_turns + rules.num_players)


def past_start(rules: Rules) -> int:
    """`log_size`, rounded up to whole words and to LEAST_ACTIONS."""
    return max(-(-log_size(rules) // 8) * 8, LEAST_ACTIONS)


def log_width(rules: Rules) -> int:
    """The bytes in a table's log row: this hand's actions, and in a match or a series the past."""
    if rules.episode == "hand":
        return log_size(rules)
    losses = -(-(rules.hands or 0) * LOSS.itemsize // 8) * 8
    return 2 * past_start(rules) + PAST.itemsize + rules.num_players * TALLY.itemsize + losses


@functools.lru_cache(maxsize=256)
def used_spans(rules: Rules, actions: int = 0, last_actions: int = 0) -> Array:
    """The first byte and the size of each part in use: TABLE_SPANS of a table, and then those of its log."""
    own, public, known = TABLE.fields["seats"][1], TABLE.fields["public"][1], PUBLIC.fields["seats"][1]  # type: ignore[index]
    players, past = rules.num_players, past_start(rules)
    last = past + PAST.itemsize + players * TALLY.itemsize
    spans = [(0, own + players * PRIVATE_SEAT.itemsize), (public, known + players * PUBLIC_SEAT.itemsize)]
    spans.append((0, actions))
    if rules.episode != "hand":
        spans.append((past, last + last_actions - past))
    if rules.hands:
        spans.append((last + past, rules.hands * LOSS.itemsize))
    return np.array(spans, np.int64)


@functools.lru_cache(maxsize=64)
def _blank_table(rules: Rules) -> Array:
    table = np.zeros(1, TABLE)
    packed = table["public"]["rules"]
    derived = {
        "deck": sum(1 << card for card in rules.deck),
        "three_of_a_kind": HALVES_PER_POINT * (rules.three_of_a_kind or 0),
        "min_knock": HALVES_PER_POINT * rules.min_knock,
        "stock_out": STOCK_OUTS.index(rules.stock_out),
        "past_at": past_start(rules),
        "hands": rules.hands or 0,
        "match": rules.episode == "match",
        "pays_win": rules.reward == "win",
    }
    for name in RULES.names or ():
        packed[name] = derived[name] if name in derived else getattr(rules, name)
    return table.view(np.uint8)


def new_tables(rules: Rules, count: int) -> tuple[Array, Array]:
    """Tables that wait for their first deal, and for each a log of the hand's actions."""
    tables = np.tile(_blank_table(rules), count).view(TABLE)
    return tables, np.zeros((count, log_width(rules)), np.int8)
