"""Agents that choose by logits: masking, temperature and sampling, written once and without torch."""

import contextlib
import math
import numbers
import sys
import threading
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from scat_env import NUM_ACTIONS, Rules, ViewBatch, replace_illegal
from scat_env.arrays import Array
from scat_env.observation import Layout, Memory, layout_for, layout_named
from scat_env.small_games import game_rules
from scat_env.surface import count_bits, kernel, nth_member, structs_of

from .base import Agent, sample_actions

_watching = threading.RLock()
# The hook of `plain_torch` does no harm if it runs twice.
warnings.filterwarnings("ignore", r"Using `torch.compile\(module\)` when there are global hooks")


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
        masks, rows, logits = views.masks(layout.encoding), np.arange(len(views)), logits.astype(float)
        if self.temperature == 0:
            best = (np.where(masks, logits, -np.inf) if masked else logits).argmax(axis=1)
            top = logits[rows, best]
            # Raised, as a tie would be broken in another order among the card actions.
            logits[rows, replace_illegal(best, masks)] = np.where(
                top > -np.inf, np.nextafter(top, np.inf), top
            )
        elif not masked:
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
