"""Many tables with agents seated at them: what the batched envs, the trainer and the arena share."""

import copy
import functools
import io
import itertools
import pickle
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import numpy as np

from ..arrays import Array
from ..cards import illegal_move_text, parse_action
from ..checks import flag, one_of, whole_number
from ..contracts import Resettable
from ..engine.batch import (
    MOVE,
    PAY,
    REPLACED,
    RESTART,
    RESUME,
    SHOW,
    SHOW_CLOSED,
    WAITING,
    Arrays,
    Batch,
    advance,
)
from ..engine.encoders import encoder_for
from ..engine.jit import entry_point
from ..engine.policies import BLOCK_ROWS, BY_BLOCK, IN_PYTHON, MAX_SPAN, WITH_PAST
from ..engine.single import branch_rows, encode_states
from ..engine.state import CALLER, OPTIONS, TABLE, log_width, new_tables
from ..engine.turns import LEAST_ALLOWANCE, block_server, find_waiting, first_refused, play_rows
from ..observation import Memory, layout_for, state_pieces
from ..rules import Rules
from .buffers import Feedback, Observed, Snapshot, require_memory, writable
from .game import STALEMATE, Game, StalemateWatch, game_at, setup_from, stream_from
from .policy_queries import PythonSeats, seats_for
from .population import cast_of
from .seating import (
    AgentError,
    SeatFault,
    Seating,
    agent_name,
    check_can_play,
    compiled_policy_of,
    policy_structs,
    refused_move_text,
)
from .steps import note_steps
from .threads import Crew, leave_if_abandoned
from .view import ViewBatch, callers_views, rewards_by_hand, views_at

_NO_ACTIONS = np.zeros(0, np.int64)
_NO_FEEDBACK = Feedback.empty(0, 0)
_MOVES_AT_ONCE = 2**17  # by compiled agents, at all tables: networks make them well within a second
_PASSES_PER_LOOK = 256  # for a stalemate
_OF_THIS_PROCESS = ("_compiled", "_policies", "_batch", "_advance", "_movers", "_passes")
_LOOPS: dict[bool, Callable[..., int]] = {}  # by `compact`
_NO_LIMIT = 2**62
_OBSERVATIONS_ALIVE = 3  # the caller's last, the new one, and the final one of an episode


@functools.cache
def _first_refused() -> Callable[..., int]:
    return entry_point(first_refused, np.zeros(0, TABLE), _NO_ACTIONS, _NO_ACTIONS, False)


class Tables:
    """A table's episode ends when the game does, or when all the caller's seats are out."""

    def __init__(
        self,
        rules: Rules,
        count: int,
        seating: Seating,
        memory: Memory = True,
        threads: int = 1,
        illegal: str = "replace",
        *,
        encoding: str = "cards",
        compact: bool = False,
        time_limit: int | None = None,
        taped: bool = False,
    ) -> None:
        """`time_limit` truncates an episode after so many of the caller's steps.

        With `taped`, `tapes` has each table's agents' actions since it was made.
        """
        self.rules = rules
        self.count = whole_number("num_envs", count, 1)
        self.threads = min(whole_number("threads", threads, 1), -(-self.count // BLOCK_ROWS))
        self.strict = one_of("illegal", illegal, ("replace", "raise")) == "raise"
        self.layout = layout_for(memory, encoding)
        self.compact = flag("compact", compact)
        self.width = (self.layout.compact_size if self.compact else self.layout.size)(rules.num_players)
        shown = _OBSERVATIONS_ALIVE * sum(array.nbytes for array in self.new_observed(1))
        require_memory(self.count, TABLE.itemsize + log_width(rules) + shown)
        self.state, self.logs = new_tables(rules, self.count)
        self.state["row"] = np.arange(self.count)
        self.started = False
        self.tapes = [bytearray() for _ in range(self.count if taped else 0)]
        self._warned: set[str] = set()
        self._crew = Crew(self.threads) if self.threads > 1 else None
        self._watch = StalemateWatch()
        self._set_options(time_limit or _NO_LIMIT)
        self._nothing_observed = self.new_observed(0)
        self._closed = self.state["closed"]
        self.seat(seating)
        self.seed(None)

    def _set_options(self, time_limit: int) -> None:
        self._passes = itertools.cycle(reversed(range(_PASSES_PER_LOOK)))  # that are left until the next look
        self._options = options = np.zeros(1, OPTIONS)
        options["allowance"], options["time_limit"] = (
            max(LEAST_ALLOWANCE, _MOVES_AT_ONCE // self.count),
            time_limit,
        )
        options["encoder"] = encoder_for(self.layout, self.rules.num_players, self.compact)
        options["movers"] = self._movers.ctypes.data
        options["places"] = self._places.ctypes.data if len(self._places) else 0

    @functools.cached_property
    def _places(self) -> Array:
        """In the sorted encoding, the cards that each table's discards stood for when it was last shown."""
        return np.zeros(self.count if self.layout.encoding == "sorted" else 0, np.int64)

    def seat(self, seating: Seating) -> None:
        """Put agents in the seats. The caller's seats may change only before a reset.

        `agents` and `names` then have each population's members in its place.
        """
        players, cast = self.rules.num_players, cast_of(seating)
        for agent in cast.agents:
            check_can_play(agent, self.rules)
        self.state["seats"]["agent"][:, :players] = seating.plan
        self.state["callers"] = (seating.plan == CALLER) @ (1 << np.arange(players))
        self.state["seats"]["pool"][:, :players] = cast.pools
        self.state["anchor"] = seating.plan.argmin(axis=1)  # the caller's seat, or else the first agent's
        self.state["noted"] = 0
        self.agents, self.names, self._drawn, self._draws = cast.agents, cast.names, cast.drawn, cast.draws
        self._notes = np.zeros((self.count, players, 0), np.float32)
        self._python_seats: dict[int, PythonSeats] = {}
        self._connect_policies()

    def replace_agent(self, index: int, agent: Any) -> None:
        """Give the seats of one agent to another."""
        check_can_play(agent, self.rules)
        self.agents[index], self.names[index] = agent, agent_name(agent)
        self.state["noted"] &= ~((self.seated() == index) @ (1 << np.arange(self.rules.num_players)))
        self._python_seats.pop(index, None)
        self._connect_policies()

    def seated(self) -> Array:
        """`[table, seat]` is the place in `agents` of whoever has that seat in this episode, or CALLER."""
        return self.state["seats"]["agent"][:, : self.rules.num_players].astype(np.int64)

    def rewards_by_hand(self, seats: Array) -> Array:
        """`[table, hand]` is what each hand of a series paid that table's seat in `seats`."""
        return rewards_by_hand(self.rules, self.logs, seats)

    def _connect_policies(self) -> None:
        # A tape needs every move to pass through Python, as the loop writes each hand's log over the last.
        self._compiled = [None if self.tapes else compiled_policy_of(agent) for agent in self.agents]
        self._policies = policy_structs(self._compiled)
        has_blocks = BY_BLOCK in self._policies["kind"]
        self._options["address"] = block_server().address if has_blocks else 0
        self._options["span"] = self._span() if has_blocks and self._drawn else BLOCK_ROWS
        self._options["draws"] = self._draws.ctypes.data if self._drawn else 0
        self._may_refuse = WITH_PAST in self._policies["kind"]
        self._connect_notes()
        self._batch = self._batch_with(None)
        self._seat_python_agents()

    def _batch_with(self, reset_options: Mapping[str, Any] | None) -> Arrays:
        setup = setup_from(self.rules, reset_options)
        return tuple(Batch(self.state, self.logs, self._policies, setup, self._options))

    def _span(self) -> int:
        """Enough tables that each member of a population has about a block of them, if the threads allow."""
        blocks = min(len(self._drawn), -(-self.count // (BLOCK_ROWS * self.threads)))
        return min(blocks * BLOCK_ROWS, MAX_SPAN)

    @functools.cached_property
    def _movers(self) -> Array:
        """Within a step, the agent that each table waits for."""
        return np.zeros(self.count, np.int16)

    def _connect_notes(self) -> None:
        lacking = int(self._policies["note_count"].max(initial=0)) - self._notes.shape[2]
        if lacking > 0:
            self._notes = np.pad(self._notes, ((0, 0), (0, 0), (0, lacking)))
        self._policies["notes"] = self._notes.ctypes.data
        self._policies["note_stride"] = self._notes.shape[2] * self._notes.itemsize

    @functools.cached_property
    def _advance(self) -> Callable[..., int]:
        """`advance` for arrays like those that `new_observed`, `Feedback.empty` and `checked` make."""
        if self._crew:
            return functools.partial(self._crew.advance, self.count)
        if self.compact not in _LOOPS:
            arrays = self._batch, _NO_ACTIONS, tuple(self._nothing_observed), tuple(_NO_FEEDBACK)
            _LOOPS[self.compact] = entry_point(advance, 0, 0, 0, *arrays)
        return functools.partial(_LOOPS[self.compact], 0, self.count)

    def _seat_python_agents(self) -> None:
        for index in np.flatnonzero(self._policies["kind"] == IN_PYTHON).tolist():
            if index not in self._python_seats:
                agent = self.agents[index]
                # Where agents are meant to learn their rivals, none may carry that over to another episode.
                recopied = self.rules.episode == "series" or (
                    index in self._drawn and not isinstance(agent, Resettable)
                )
                self._python_seats[index] = seats_for(agent, recopied)

    def seed(self, seed: Any, only: Array | None = None) -> None:
        """Table i gets the stream `seed + i`, as in Gymnasium's own vector envs; or its own from a list."""
        chosen = np.ones(self.count, bool) if only is None else only.copy()
        if np.ndim(seed) == 0:
            streams = np.uint64(stream_from(seed)) + np.arange(self.count, dtype=np.uint64)
        elif len(seed) == self.count:
            streams = np.array([0 if each is None else stream_from(each) for each in seed], np.uint64)
            chosen &= [each is not None for each in seed]
        else:
            raise ValueError(f"{len(seed)} seeds were given for {self.count} envs")
        self.use_streams(streams[chosen], chosen)

    def use_streams(self, streams: Array, rows: Any = slice(None)) -> None:
        self.state["stream"][rows] = streams
        self.state["episodes"][rows] = 0

    def new_observed(self, count: int | None = None) -> Observed:
        dtype = np.uint8 if self.compact else np.float32
        return Observed.empty(
            self.count if count is None else count,
            self.width,
            self.layout.num_actions,
            self.rules.num_players,
            dtype,
        )

    def game(self, row: int) -> Game:
        return game_at(self.rules, self.state, self.logs, row)

    def views(self) -> ViewBatch:
        """At each table, the view of the caller's seat to move, with a pass where the episode is over."""
        return callers_views(self.rules, self.state, self.logs)

    @functools.cached_property
    def state_width(self) -> int:
        return sum(piece.size for piece in state_pieces(self.rules.num_players))

    def states(self) -> Array:
        """At each table, what is hidden from the caller's seat to move, as an env's `states` describes it."""
        states = np.empty((self.count, self.state_width), np.float32)
        encode_states(self.state, self.layout.encoding == "sorted", states)
        return states

    def snapshot(self, rows: Any = None) -> Snapshot:
        """Copies of these tables, or of all. Seated agents' memories are not copied."""
        return Snapshot.of(self.rules, self.state, self.logs, self._rows(rows))

    def restore(self, snapshot: Snapshot, observed: Observed, rows: Any = None, seed: Any = None) -> None:
        """Put a snapshot's tables in these rows, and show all the tables. An error changes nothing."""
        if not isinstance(snapshot, Snapshot):
            raise ValueError(f"restore takes what snapshot() returned, not {type(snapshot).__name__}")
        if snapshot.rules is not self.rules and snapshot.rules != self.rules:
            theirs, ours = vars(snapshot.rules), vars(self.rules)
            other = ", ".join(f"{name}={theirs[name]!r}" for name in ours if theirs[name] != ours[name])
            raise ValueError(f"the snapshot is of another game, with {other}")
        chosen = self._rows(rows)
        if len(snapshot) != len(chosen):
            raise ValueError(
                f"the snapshot's size is {len(snapshot)}, but {len(chosen)} rows are to be restored; "
                "give `rows` a row for each of its tables"
            )
        if rows is not None and (uses := np.bincount(chosen, minlength=1)).max() > 1:
            raise ValueError(f"rows has {uses.argmax()} twice, and a row holds one table")
        if not self.started and len(chosen) < self.count:
            raise ValueError("call reset() before restoring only some of the rows")
        stream = None if seed is None else np.uint64(stream_from(seed))
        snapshot.copy_to(self.state, self.logs, chosen)
        if stream is not None:
            branch_rows(self.state, chosen, stream)
        self._run(0, SHOW, observed)
        self.started = True

    def _rows(self, rows: Any) -> Array:
        """Tables' numbers, from a list of them, a slice or a mask; or None for all."""
        if rows is None:
            return np.arange(self.count)
        given = np.arange(self.count)[rows] if isinstance(rows, slice) else np.atleast_1d(rows)
        if given.dtype == bool and given.shape == (self.count,):
            return np.flatnonzero(given)
        if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
            raise ValueError(f"rows must be whole numbers, or {self.count} booleans, not {rows!r:.60}")
        if (outside := (given < 0) | (given >= self.count)).any():
            raise ValueError(f"row {given[outside][0]} is out of range: rows run from 0 to {self.count - 1}")
        return given.astype(np.int64)

    def reset(
        self,
        observed: Observed | None = None,
        options: Mapping[str, Any] | None = None,
        only: Array | None = None,
    ) -> None:
        """Deal new episodes, at all tables or `only` where a mask says, and play up to the caller's move."""
        batch = None if options is None else self._batch_with(options)
        if observed is None and len(self._places):  # a sorted action has its meaning from what was shown
            observed = self.new_observed()
        if only is None:
            self._closed.fill(True)
        else:
            spared = self._closed & ~only
            self._closed[:] = only
        self._run(RESTART, 0 if observed is None else SHOW, observed or self._nothing_observed, batch=batch)
        if only is not None:
            self._closed |= spared
        self.started = True

    def step(self, actions: Array, observed: Observed, feedback: Feedback, restart: bool = False) -> None:
        """Play checked actions. With `restart`, a table that ended on the last step deals instead."""
        note_steps(self.count)
        self._run(MOVE | RESTART if restart else MOVE, PAY | SHOW, observed, feedback, actions)

    def step_and_restart(
        self, actions: Array, observed: Observed, feedback: Feedback, final: Observed | None = None
    ) -> None:
        """Play checked actions, and deal again at once where an episode ends; `final` gets its ending."""
        note_steps(self.count)
        self._run(
            MOVE,
            PAY if final is None else PAY | SHOW_CLOSED,
            final or self._nothing_observed,
            feedback,
            actions,
        )
        self._run(RESTART, SHOW, observed)

    def checked(self, actions: Any) -> Array:
        """The caller's actions as the engine takes them. An error leaves every table as it was."""
        array = np.asarray(actions)
        if array.shape != (self.count,):
            raise ValueError(f"actions must have shape ({self.count},), one for each env, not {array.shape}")
        if array.dtype.kind not in "iu":
            array = np.array([parse_action(action, self.layout.num_actions) for action in array.tolist()])
        array = array.astype(np.int64)  # a copy, as a read-only or strided array would be compiled for anew
        row = _first_refused()(self.state, self._places, array, self.strict)
        if row >= 0:
            action = parse_action(int(array[row]), self.layout.num_actions)
            where = f"env {row}: " if self.count > 1 else ""
            legal = np.flatnonzero(self.views().masks(self.layout.encoding)[row]).tolist()
            raise ValueError(where + illegal_move_text(action, legal, self.layout.num_actions))
        return array

    def _run(
        self,
        before: int,
        after: int,
        observed: Observed,
        feedback: Feedback = _NO_FEEDBACK,
        actions: Array = _NO_ACTIONS,
        batch: Arrays | None = None,
    ) -> None:
        """Go through the stages `before`, let the agents play, and go through the stages `after`."""
        dealt = np.flatnonzero(self._closed) if self._python_seats and before & RESTART else ()
        arrays = actions, tuple(observed), tuple(feedback)
        # If an agent fails or is interrupted, its seat is left to move: only a reset may follow.
        started, self.started = self.started, False
        report = first_report = self._advance(before | after, batch or self._batch, *arrays)
        try:
            if len(dealt):
                self._reset_agents(dealt)
            while report & WAITING:
                leave_if_abandoned()
                self._serve_agents()
                report = self._advance(RESUME | after, self._batch, *arrays)
                if not next(self._passes):
                    self._look_for_stalemate()
        except SeatFault as fault:
            raise self._agent_error(fault) from fault.__cause__
        self.started = started
        if not next(self._passes):
            self._look_for_stalemate()
        if first_report & REPLACED:
            self._warn_once(
                "an illegal action was replaced by a legal one; info['illegal_action'] flags each. "
                "Use the action mask, or pass illegal='raise'"
            )

    def _look_for_stalemate(self) -> None:
        if self._watch.is_stuck(self.state):
            if not self.state["callers"].any():
                raise ValueError(STALEMATE)
            self._warn_once(STALEMATE)  # the caller may yet end it

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warnings.warn(message, stacklevel=5)

    def _reset_agents(self, rows: Any) -> None:
        needy = [index for index, seats in self._python_seats.items() if seats.needs_reset]
        if not needy:
            return
        needs_reset = np.zeros(len(self.agents) + 1, bool)  # CALLER finds the last
        needs_reset[needy] = True
        seated = self.state["seats"]["agent"][rows, : self.rules.num_players]
        places, seats = np.nonzero(needs_reset[seated])
        columns = seated[places, seats], rows[places], seats, self.state["episode_key"][rows[places]]
        for index, row, seat, key in zip(*(column.tolist() for column in columns), strict=True):
            self._python_seats[index].reset(row, seat, key)

    def _serve_agents(self) -> None:
        """Ask each agent that lives in Python once, for all the tables that wait for it."""
        self._seat_python_agents()  # the loop hands over a compiled one that has gone wrong
        if self._may_refuse and self.state["refused"].any():
            row = int(self.state["refused"].argmax())
            game = self.game(row)
            seat = game.to_move or 0
            what = f"chose an illegal action, at {game.view(seat)}"
            raise SeatFault(self.agents[self.seated()[row, seat]], row, what)
        if not self._python_seats:
            return
        (rows, seat_numbers), ends = np.empty((2, self.count), np.int64), np.empty(len(self.agents), np.int64)
        edges: list[int] = []
        for index, seats in self._python_seats.items():
            if not (edges and self._drawn):  # a population has too many members to look again for each
                find_waiting(self.state, self._movers, ends, rows, seat_numbers)
                edges = [0, *ends.tolist()]
            if edges[index] < edges[index + 1]:
                own = slice(edges[index], edges[index + 1])
                self._serve(seats, rows[own], seat_numbers[own])

    def _serve(self, seats: PythonSeats, rows: Array, seat_numbers: Array) -> None:
        views = views_at(self.rules, self.state, self.logs, rows, seat_numbers)
        actions = seats.choose(rows, views)
        refused = play_rows(self.state, self.logs, self._policies, rows, actions)
        if refused >= 0:
            action, view = int(actions[refused]), views[refused]
            raise SeatFault(seats.agent, rows[refused], f"{refused_move_text(action, view)}, at {view}")
        if self.tapes:
            for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
                self.tapes[row].append(action)

    def _agent_error(self, fault: SeatFault) -> AgentError:
        """The fault, with all that it takes to play the game again."""
        table = self.state[fault.row]
        seed, move, episode = int(table["stream"]), int(table["steps"]) + 1, int(table["episodes"])
        seated = table["seats"]["agent"][: self.rules.num_players]
        names = ["the learner" if index == CALLER else agent_name(self.agents[index]) for index in seated]
        actions = self.logs[fault.row, : table["public"]["logged"]].tolist()
        error = AgentError(
            f"agent {fault.agent!r} {fault.what}, on move {move} of "
            f"{'the game' if episode == 1 else f'episode {episode}'} with seed {seed} "
            f"(seats {names}; actions so far in hand {table['public']['hands'] + 1}: {actions})"
        )
        error.agent, error.seed, error.move = fault.agent, seed, move
        return error

    def _portable(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _OF_THIS_PROCESS}

    def __deepcopy__(self, memo: dict[int, Any]) -> "Tables":
        memo[id(self)] = twin = object.__new__(type(self))
        twin.__setstate__(copy.deepcopy(self._portable(), memo))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """The agents go by cloudpickle, as no other process could import a class from a user's file."""
        state, seated = self._portable(), io.BytesIO()
        _SeatsPickler(seated, self).dump({name: state.pop(name) for name in ("agents", "_python_seats")})
        return state | {"_seated": seated.getvalue()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if seated := vars(self).pop("_seated", None):
            vars(self).update(_SeatsUnpickler(io.BytesIO(seated), self).load())
        # Compiled calls recognise a dtype fastest by identity.
        self.state, self.logs = writable(self.state).view(TABLE), writable(self.logs)
        self._closed, self._notes, self._places = (
            self.state["closed"],
            writable(self._notes),
            writable(self._places),
        )
        self._set_options(self._options["time_limit"].item())
        self._connect_policies()


class _SeatsPickler(cloudpickle.Pickler):
    """An agent may hold the env that it is seated at, so the tables themselves are left out."""

    def __init__(self, file: io.BytesIO, tables: Tables) -> None:
        super().__init__(file)
        self._tables = tables

    def persistent_id(self, value: Any) -> str | None:
        return "tables" if value is self._tables else None


class _SeatsUnpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, tables: Tables) -> None:
        super().__init__(file)
        self._tables = tables

    def persistent_load(self, name: Any) -> Tables:
        return self._tables
