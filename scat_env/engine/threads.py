"""The batch loop shared between threads, which hand a step over through memory and not through Python.

Waking a thread and passing it the GIL takes as long as stepping hundreds of tables. So a helper waits
in compiled code for a moment after each step, and goes to sleep only if no other follows. Each thread
has its own share of the blocks, which stays in its cache, and then helps with the others' shares: a
helper that is late or asleep holds nobody up.
"""

from ..arrays import Array
from .batch import Arrays, Batch, advance
from .jit import kernel, rule, shared_rule
from .jit.intrinsics import (
    as_int,
    atomic_add,
    atomic_or,
    atomic_read,
    atomic_swap,
    get_value,
    pause,
    put_value,
)

# The board is an array of words. Those that change often lie on cache lines of their own.
_LINE = 16
_POSTED, STOPPING, _UNFINISHED, _REPORT, _STEP = 0, 1, _LINE, _LINE + 1, 2 * _LINE
_UNCLAIMED = _STEP + 16 * _LINE  # for each share, a line on from here; the room before it holds a Step

Step = tuple[int, Arrays, Array, Arrays, Arrays]  # the arguments of `advance`, from its stages on
NOT_YET = -1  # in place of a report
_SPINS = 20_000  # some hundreds of microseconds


def board_size(threads: int) -> int:
    return _UNCLAIMED + threads * _LINE


@rule
def _threads(board: Array) -> int:
    return (len(board) - _UNCLAIMED) // _LINE


@rule
def _span(step: Step) -> int:
    """The tables in a block."""
    return Batch(*step[1]).options[0].span


@rule
def _edge(tables: int, span: int, board: Array, share: int) -> int:
    """The first block of a share."""
    return (tables + span - 1) // span * share // _threads(board)


@shared_rule
def _take_blocks(board: Array, own_share: int, tables: int, like: Step) -> None:
    finished = report = 0
    step = like
    for offset in range(_threads(board)):
        share = (own_share + offset) % _threads(board)
        while atomic_read(board, _UNCLAIMED + share * _LINE) > 0:
            left = atomic_add(board, _UNCLAIMED + share * _LINE, -1)
            if left > 0:
                if not finished:  # only a claim keeps the step from being replaced meanwhile
                    step = get_value(board[_STEP:], like)
                span = _span(step)
                first = (_edge(tables, span, board, share + 1) - left) * span
                report |= advance(first, min(first + span, tables), *step)
                finished += 1
    if finished:
        atomic_or(board, _REPORT, report)
        atomic_add(board, _UNFINISHED, -finished)


@rule
def _report(board: Array) -> int:
    for _ in range(_SPINS):
        if atomic_read(board, _UNFINISHED) == 0:
            return atomic_read(board, _REPORT)
        pause()
    return NOT_YET


@kernel
def lead(board: Array, tables: int, step: Step) -> int:
    """`advance`, with whichever helpers are awake. NOT_YET if one of them is slow to finish its block."""
    put_value(board[_STEP:], step)
    atomic_swap(board, _REPORT, 0)
    span = _span(step)
    atomic_swap(board, _UNFINISHED, _edge(tables, span, board, _threads(board)))
    for share in range(_threads(board)):
        blocks = _edge(tables, span, board, share + 1) - _edge(tables, span, board, share)
        atomic_swap(board, _UNCLAIMED + share * _LINE, blocks)
    atomic_add(board, _POSTED, 1)
    _take_blocks(board, as_int(0), tables, step)
    return _report(board)


@kernel
def await_report(board: Array) -> int:
    return _report(board)


@kernel
def help_out(board: Array, share: int, tables: int, like: Step) -> None:
    """Work on each step that is posted, until none comes for a while. `like` has the steps' type."""
    seen, idle = -1, 0
    while idle < _SPINS and not atomic_read(board, STOPPING):
        posted = atomic_read(board, _POSTED)
        if posted == seen:
            idle += 1
            pause()
        else:
            _take_blocks(board, share, tables, like)
            seen, idle = posted, 0
