"""The agent classes: the base class, agents that choose by logits, and mixtures. They need no torch."""

import contextlib
import copy
import math
import numbers
import sys
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from scat_env import NUM_ACTIONS, Rules, View, ViewBatch, replace_illegal
from scat_env.arrays import Array
from scat_env.contracts import SEAT_COPY, Method, Promise, abilities
from scat_env.observation import Layout, Memory, layout_for, layout_named
from scat_env.runtime.seating import agent_name, check_can_play, resolve_agent
from scat_env.small_games import game_rules
from scat_env.surface import batch_of_one, count_bits, kernel, logs_of, nth_member, structs_of

from .utils.games import with_a_say
from .utils.pickles import independent_copy

_watching = threading.RLock()
# The hook of `plain_torch` does no harm if it runs twice.
warnings.filterwarnings("ignore", r"Using `torch.compile\(module\)` when there are global hooks")


class UnknownProbabilities(ValueError):
    """Raised by an agent that cannot say how likely its moves are."""


class Agent(ABC):
    """An agent without state, which decides for many tables at once.

    A user's own agent need not subclass this: any object with `act(view)` will do.
    """

    name = "agent"
    promises = Promise.NOTHING
    _rng: np.random.Generator | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.name = vars(cls).get("name", cls.__name__)

    @abstractmethod
    def act_batch(self, views: ViewBatch) -> Array:
        """Return a legal action for each of the `views`. Sample with `views.chances`, which a seed fixes."""

    def action_probabilities_batch(self, views: ViewBatch) -> Array:
        """Return each action's chance for each of the `views`. An agent that samples must override this."""
        probabilities = np.zeros_like(views.masks(), dtype=float)
        probabilities[np.arange(len(views)), self.act_batch(views)] = 1
        return probabilities

    def reset(self, rng: np.random.Generator) -> None:
        """Start an episode, in which `act` draws its chance from `rng`."""
        self._rng = rng

    def act(self, view: View) -> int:
        """Return a legal action for this `view`, whose seat must be the one to move."""
        views = _batch_of_one(view)
        # Shifted by our own generator, so that asking twice samples twice.
        if self._rng is None:
            self._rng = np.random.default_rng(0)
        chances = views.chances
        chances[0] = (chances.item() + self._rng.random()) % 1
        return int(self.act_batch(views)[0])

    def action_probabilities(self, view: View) -> Array:
        """Return the chance of each of the 57 actions for this `view`."""
        return self.action_probabilities_batch(_batch_of_one(view))[0]

    def for_measuring(self) -> "Agent":
        """Return an agent that plays as this one does now, and may be quicker as it need follow no change."""
        return self


class Stateful(ABC):
    """An agent whose state the tables keep, for each seat. Asked through `act`, it keeps one itself."""

    _state: Any = None

    @abstractmethod
    def initial_state(self, rng: np.random.Generator) -> Any:
        """Return the state of one seat at the start of an episode."""

    @abstractmethod
    def act_with_states(self, views: ViewBatch, states: list[Any]) -> tuple[Array, Sequence[Any]]:
        """Return a legal action for each of the `views`, and the next `states` of their seats."""

    def reset(self, rng: np.random.Generator) -> None:
        """Call it before each episode that is played through `act`."""
        self._state = self.initial_state(rng)

    def act(self, view: View) -> int:
        """Return a legal action for this `view`, whose seat must be the one to move."""
        if self._state is None:
            self.reset(np.random.default_rng(0))
        actions, (self._state,) = self.act_with_states(_batch_of_one(view), [self._state])
        return int(actions[0])


def for_measuring(agent: Any) -> Any:
    """The agent to ask for the length of one measurement, during which nothing trains it."""
    return agent.for_measuring() if isinstance(agent, Agent) else agent


def _batch_of_one(view: View) -> ViewBatch:
    views = batch_of_one(view)
    if not structs_of(views)["legal"].item():
        raise ValueError(f"seat {view.seat} is not to move, so it has no action to choose")
    return views


def sample_actions(probabilities: Array, chances: Array) -> Array:
    """For each row, the action at which the running total passes its chance; never one of probability 0."""
    totals = np.cumsum(probabilities, axis=1, dtype=np.float64)
    return (totals <= chances[:, None] * totals[:, -1:]).sum(axis=1)


def checked_temperature(value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < np.inf:
        raise ValueError(f"temperature must be a number of at least 0, not {value!r}")
    return float(value)


class Tempered:
    """Turns logits into moves. At `temperature` 0 it plays the likeliest legal one, and at 1 as trained."""

    name: str
    _temperature = 0.0

    @property
    def temperature(self) -> float:
        return self._temperature

    @temperature.setter
    def temperature(self, value: Any) -> None:
        self._temperature = checked_temperature(value)

    def _card_logits(self, logits: Array, views: ViewBatch, layout: Layout, masked: bool = True) -> Array:
        """Logits of the 57 card actions that play as these, of the `layout`'s actions, do in an env.

        Unless they are `masked`, the move that replaces an illegal one gets the chances of all those.
        """
        if (masked and layout.encoding == "cards") or np.isnan(logits).any():
            return logits if layout.encoding == "cards" else np.full((len(views), NUM_ACTIONS), np.nan)
        rows, logits = np.arange(len(views)), logits.astype(float)
        if self.temperature == 0:
            masks = views.masks(layout.encoding)
            best = (np.where(masks, logits, -np.inf) if masked else logits).argmax(axis=1)
            top = logits[rows, best]
            # Raised, as a tie would be broken in another order among the card actions.
            logits[rows, replace_illegal(best, masks)] = np.where(
                top > -np.inf, np.nextafter(top, np.inf), top
            )
        elif not masked:
            masks = views.masks(layout.encoding)
            stand_ins = replace_illegal(masks.argmin(axis=1), masks)
            pooled = ~masks | (np.arange(masks.shape[1]) == stand_ins[:, None])
            scaled = np.where(pooled, logits / self.temperature, -np.inf)
            logits[rows, stand_ins] = self.temperature * np.logaddexp.reduce(scaled, axis=1)
        cards = np.full((len(views), NUM_ACTIONS + 1), -np.inf)  # an empty place falls in the spare column
        cards[rows[:, None], views.card_actions(layout.encoding)] = logits
        return cards[:, :NUM_ACTIONS]

    def _masked(self, logits: Array, views: ViewBatch) -> Array:
        masks = views.masks()
        legal = np.where(masks, logits, -np.inf)
        legal[~masks.any(axis=1), 0] = 0  # a seat that is not to move gets action 0, and is no fault
        if np.isnan(logits).any():
            raise ValueError(f"{self.name} gave NaN logits; its training may have diverged")
        if not np.isfinite(legal.max(axis=1)).all():
            raise ValueError(f"{self.name} gave infinite logits: +inf for a legal action, or -inf for all")
        return legal

    def _probabilities(self, logits: Array, views: ViewBatch) -> Array:
        if self.temperature == 0:
            return np.eye(NUM_ACTIONS)[self._masked(logits, views).argmax(axis=1)]
        shape = len(views), NUM_ACTIONS
        probabilities, logits = np.zeros(shape), np.require(np.broadcast_to(logits, shape), float, ["C", "W"])
        if not _legal_softmax(logits, structs_of(views), self.temperature, probabilities):
            self._masked(logits, views)  # which words the error
        return probabilities

    def _actions(self, logits: Array, views: ViewBatch) -> Array:
        if self.temperature == 0:
            return self._masked(logits, views).argmax(axis=1)
        return sample_actions(self._probabilities(logits, views), views.chances)


@kernel
def _legal_softmax(logits: Array, views: Array, temperature: float, out: Array) -> bool:
    """False if a logit is NaN, or the highest legal one is infinite."""
    for row in range(len(views)):
        legal, highest, total, sound = views[row].legal, -math.inf, 0.0, True
        for action in range(NUM_ACTIONS):
            sound &= logits[row, action] == logits[row, action]
        for slot in range(count_bits(legal)):
            highest = max(highest, logits[row, nth_member(legal, slot)])
        if not sound or (legal and math.isinf(highest)):
            return False
        for slot in range(count_bits(legal)):
            action = nth_member(legal, slot)
            out[row, action] = math.exp((logits[row, action] - highest) / temperature)
            total += out[row, action]
        for slot in range(count_bits(legal)):
            out[row, nth_member(legal, slot)] /= total
        if not legal:
            out[row, 0] = 1
    return True


class LogitsAgent(Tempered, Agent):
    """An agent without state, made from its `logits`."""

    @abstractmethod
    def logits(self, views: ViewBatch) -> Array:
        """A row of 57 logits for each view. They need not be masked."""

    def action_probabilities_batch(self, views: ViewBatch) -> Array:
        if self.temperature == 0:  # through `act_batch`, which a subclass may have changed
            return super().action_probabilities_batch(views)
        return self._probabilities(self.logits(views), views)

    def act_batch(self, views: ViewBatch) -> Array:
        if self.temperature == 0:
            return self._actions(self.logits(views), views)
        return sample_actions(self.action_probabilities_batch(views), views.chances)


class PolicyAgent(LogitsAgent):
    """An agent made of any function from observations to logits. It masks the illegal actions, and samples.

    It follows any change to what the function reads, and its `copy.deepcopy` has weights of its own.
    JAX does not survive a fork, so give `AsyncVectorEnv` `context="spawn"` for a JAX opponent.

    Args:
        function: Given a float32 NumPy array with a row for each table, it returns a logit for each action of
            each row, as a NumPy, torch or JAX array. A row that is not negative and adds up to 1 is taken as
            probabilities. Its torch modules run in eval mode. A NaN or a wrong shape raises ValueError.
        temperature: Moves are drawn from `softmax(logits / temperature)`, and 0 plays the likeliest.
        name: What tables of results call it.
        memory: The env option that the function was trained with.
        encoding: The env option that it was trained with: `"cards"` (57 actions) or `"sorted"` (9).
        layout: An observation layout or its id, in place of `memory` and `encoding`.
        rules: The game, or its name, to evaluate it on when none is named.
    """

    def __init__(
        self,
        function: Callable[[Array], Any],
        temperature: float = 1.0,
        *,
        name: str | None = None,
        memory: Memory = True,
        encoding: str = "cards",
        layout: Layout | str | None = None,
        rules: Rules | str | None = None,
    ) -> None:
        if not callable(function):
            raise ValueError(f"PolicyAgent needs a function from observations to logits, not {function!r}")
        self.function, self.temperature = function, temperature
        self.layout = layout_for(memory, encoding)
        if layout is not None:
            self.layout = layout if isinstance(layout, Layout) else layout_named(layout)
        if name is not None:
            self.name = name
        if rules is not None:
            self.trained_rules = game_rules(rules)

    def logits(self, views: ViewBatch) -> Array:
        observations, shape = views.encoded(self.layout), (len(views), self.layout.num_actions)
        with plain_torch():
            answer = self.function(observations)
        logits = _as_floats(answer)
        if logits is None or logits.shape != shape:
            given = f"a {type(answer).__name__}" if logits is None else f"shape {logits.shape}"
            raise ValueError(
                f"the function of {self.name}, with encoding={self.layout.encoding!r}, must give logits of "
                f"shape {shape}, not {given}"
            )
        rounding = 0.02 if "16" in str(getattr(answer, "dtype", "")) else 1e-4
        shares = (logits.min(axis=1) >= 0) & (abs(logits.sum(axis=1) - 1) < rounding)
        if shares.any():
            # Where it leaves no legal action any chance, they stay alike.
            shares &= (logits * views.masks(self.layout.encoding)).any(axis=1)
            with np.errstate(divide="ignore", invalid="ignore"):
                logits = np.where(shares[:, None], np.log(logits), logits)
        return self._card_logits(logits, views, self.layout)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        if SEAT_COPY not in memo and id(self.function) not in memo:
            memo[id(self.function)] = independent_copy(self.function)
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(vars(twin), memo))
        return twin


@contextlib.contextmanager
def plain_torch() -> Iterator[None]:
    """Every torch module that this thread calls in the block runs in eval mode and uncompiled.

    Afterwards each has its own mode again.
    """
    torch = sys.modules.get("torch")  # whoever has a module has imported it
    if torch is None:
        yield
        return
    thread = threading.get_ident()
    with _watching, contextlib.ExitStack() as undo:

        def to_eval(module: Any, arguments: Any) -> None:
            if module.training and threading.get_ident() == thread:
                module.training = False
                undo.callback(setattr, module, "training", True)

        if "torch._dynamo" in sys.modules:  # or nothing has been compiled
            undo.enter_context(torch.compiler.set_stance("force_eager"))
        undo.enter_context(torch.nn.modules.module.register_module_forward_pre_hook(to_eval))
        yield


def _as_floats(answer: Any) -> Array | None:
    """None if the answer is no array of numbers."""
    torch = sys.modules.get("torch")
    if torch and isinstance(answer, torch.Tensor):
        return answer.detach().cpu().double().numpy()
    try:
        return None if answer is None else np.asarray(answer, float)
    except (TypeError, ValueError, RuntimeError):
        return None


class _Draw(NamedTuple):
    seed: int  # of one seat in one episode
    hand: int = -1  # for which `member` was drawn
    member: int = 0


class Mixture(Stateful):
    """An agent that draws one of its members for each hand. No rival sees the draw.

    Args:
        members: Anything that `load` takes, if it decides in batches and keeps no state. A member that is
            a mixture gives its own members.
        weights: The members' relative chances, equal by default. A member of weight 0 is left out.
        name: What tables of results call it.

    Raises:
        ValueError: For weights that are not one number of at least 0 for each member, or are all 0.
    """

    _state = _Draw(0)

    def __init__(
        self, members: Iterable[Any], weights: Sequence[float] | Array | None = None, name: str = "mixture"
    ) -> None:
        if isinstance(members, str) or not isinstance(members, Iterable):
            raise ValueError(f"a mixture needs a list of agents, not {members!r}")
        given = [resolve_agent(member) for member in members]
        self.name = name
        self.members: list[Any] = []
        shares: list[float] = []
        for member, share in zip(given, mixture_shares(weights, len(given)), strict=True):
            if share and isinstance(member, Mixture):
                self.members += member.members
                shares += list(share * member.weights)
            elif share:
                self.members.append(_batched(member))
                shares.append(share)
        self.weights: Array = np.array(shares)
        if len(games := {agent.trained_rules for agent in with_a_say(self.members)}) == 1:
            (self.trained_rules,) = games

    @property
    def made_of(self) -> list[Any]:
        return self.members

    def check_rules(self, rules: Rules) -> None:
        for member in self.members:
            check_can_play(member, rules)

    def initial_state(self, rng: np.random.Generator) -> _Draw:
        return _Draw(int(rng.integers(2**63)))

    def act_with_states(self, views: ViewBatch, states: list[_Draw]) -> tuple[Array, list[_Draw]]:
        hands = structs_of(views)["public"]["hands"].tolist()
        draws = [self._for_hand(hand, draw) for hand, draw in zip(hands, states, strict=True)]
        return moves_of(self.members, np.array([draw.member for draw in draws]), views), draws

    def _for_hand(self, hand: int, draw: _Draw) -> _Draw:
        if hand == draw.hand:
            return draw
        chance = np.random.default_rng((draw.seed, hand)).random(1)
        return _Draw(draw.seed, hand, int(sample_actions(self.weights[None], chance)[0]))


def moves_of(members: Sequence[Any], playing: Array, views: ViewBatch) -> Array:
    """For each view, the move of the member that `playing` gives the place of; 0 where that is negative."""
    actions = np.zeros(len(views), np.int64)
    for member in np.unique(playing[playing >= 0]):
        rows = np.flatnonzero(playing == member)
        own = ViewBatch(views.rules, structs_of(views)[rows], logs_of(views)[rows])
        actions[rows] = members[member].act_batch(own)
    return actions


def mixture_shares(weights: Any, count: int) -> Array:
    if not count:
        raise ValueError("a mixture needs at least one member")
    try:
        shares = np.ones(count) if weights is None else np.array(weights, float)
    except (TypeError, ValueError):
        shares = np.zeros(0)
    if shares.shape != (count,) or not (np.isfinite(shares).all() and shares.min() >= 0 and shares.any()):
        raise ValueError(
            f"a mixture of {count} needs {count} weights of at least 0, and not all 0; it got {weights!r}"
        )
    return shares / shares.sum()


def _batched(member: Any) -> Any:
    if abilities(member).moves_by is not Method.BATCHED:
        raise ValueError(
            f"a mixture's members must have act_batch and keep no state, and {agent_name(member)} does not"
        )
    return member
