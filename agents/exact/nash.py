"""A solved game, its file (safetensors, so that it holds no pickle), and the agent `nash`."""

import functools
import json
import lzma
import os
from dataclasses import asdict, dataclass, field
from importlib import resources
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from scat_env import SMALL_GAMES, Rules, ViewBatch
from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES
from scat_env.contracts import Promise
from scat_env.rules import single_hands

from ..base import Agent
from ..utils.files import require_format, write_atomically
from .hands import PLAYERS
from .strategy import Book, StrategyAgent, differences
from .tree import count_information_states

SOLUTION_FORMAT = 1
PACKAGED = ("tiny", "small")  # medium's solution takes 6 MB
DEALER = 1  # in the trees that are solved; with the other dealer the play is the same
_STORED_AS = Book(np.dtype("<i8"), np.dtype("<i4"), np.dtype("u1"))  # type: ignore[arg-type]
_KEY = "scat_solution"
_DAMAGE = (safetensors.SafetensorError, lzma.LZMAError, json.JSONDecodeError, KeyError, TypeError)


@dataclass(frozen=True, eq=False)
class Solution:
    """A strategy for both seats, from `solve`. Figures are the first player's reward, in lives a hand.

    Attributes:
        rules: The game.
        books: The strategy's tables, by upcard.
        value: The reward when the strategy plays itself.
        bounds: What the best responses to it prove: the game's true value lies between them.
        iterations: The most that the solver took for one upcard.
    """

    rules: Rules
    books: dict[int, Book] = field(repr=False)
    value: float
    bounds: tuple[float, float]
    iterations: int

    @property
    def exploitability(self) -> float:
        """The strategy's exact exploitability, in lives a hand."""
        return (self.bounds[1] - self.bounds[0]) / PLAYERS

    def agent(self, name: str = "nash") -> StrategyAgent:
        """Return an agent that plays the strategy, and goes by this `name`."""
        deals = {(dealer, upcard): book for dealer in range(PLAYERS) for upcard, book in self.books.items()}
        return StrategyAgent(self.rules, deals, name)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the strategy to `file`, as safetensors."""
        write_atomically(Path(file), self.file_content())

    def file_content(self) -> bytes:
        """Return what `save` writes."""
        arrays = {
            f"{upcard}.{name}": np.frombuffer(lzma.compress(array.astype(kind).tobytes()), np.uint8)
            for upcard, book in self.books.items()
            for name, array, kind in zip(Book._fields, book, _STORED_AS, strict=True)
        }
        details = {
            "format": SOLUTION_FORMAT,
            "rules": asdict(self.rules),
            "upcards": list(self.books),
            "value": self.value,
            "bounds": self.bounds,
            "iterations": self.iterations,
        }
        return safetensors.numpy.save(arrays, {_KEY: json.dumps(details)})

    @classmethod
    def load(cls, file: str | os.PathLike[str]) -> "Solution":
        """Return the solution in `file`. Raises ValueError if that is missing or damaged."""
        if not Path(file).is_file():
            raise ValueError(f"there is no file {file}")
        try:
            with safetensors.safe_open(file, "np") as stored:
                details = json.loads((stored.metadata() or {})[_KEY])
                require_format(file, details["format"], SOLUTION_FORMAT)
                books = {upcard: _read_book(stored, upcard) for upcard in details["upcards"]}
            rules = Rules(**details["rules"])
            figures = details["value"], tuple(details["bounds"]), details["iterations"]
        except _DAMAGE as error:
            raise ValueError(f"{file} is not a whole file from `scat solve`: {error!r}") from error
        # Compiled look-ups trust the books to cover the game.
        views = sum(len(book.weights) for book in books.values()) * rules.suits
        if tuple(books) != rules.deck[: len(rules.ranks)] or views != count_information_states(rules):
            raise ValueError(f"{file} holds a strategy that does not fit its own rules")
        return cls(rules, books, *figures)


def _read_book(stored: safetensors.safe_open, upcard: int) -> Book:
    branches, sizes, weights = (
        np.frombuffer(lzma.decompress(stored.get_tensor(f"{upcard}.{name}").tobytes()), kind)
        for name, kind in zip(Book._fields, _STORED_AS, strict=True)
    )
    return Book(branches, sizes, weights.reshape(-1, MAX_CHOICES))


class NashAgent(Agent):
    """Plays an equilibrium of tiny or small; or the one in a `file` that `scat solve` wrote."""

    name = "nash"
    promises = Promise.THREAD_SAFE | Promise.PURE

    def __init__(self, file: str | os.PathLike[str] | None = None) -> None:
        self._own = None if file is None else Solution.load(str(file)).agent()
        if self._own:
            self.trained_rules = self._own.trained_rules

    def check_rules(self, rules: Rules) -> None:
        self._strategy(rules).check_rules(rules)

    def action_probabilities_batch(self, views: ViewBatch) -> Array:
        return self._strategy(views.rules).action_probabilities_batch(views)

    def act_batch(self, views: ViewBatch) -> Array:
        return self._strategy(views.rules).act_batch(views)

    def _strategy(self, rules: Rules) -> StrategyAgent:
        if self._own:
            return self._own
        rules = single_hands(rules)
        for game in PACKAGED:
            if rules == SMALL_GAMES[game]:
                return _packaged(game)
        alike = [SMALL_GAMES[game] for game in PACKAGED if SMALL_GAMES[game].deck == rules.deck]
        problem = (
            differences(alike[0], rules) if alike else f"cannot play with a deck of {len(rules.deck)} cards"
        )
        raise ValueError(
            f"nash {problem}: it knows only the games {', '.join(PACKAGED)} (choose one with --game), "
            "and for another small one `scat solve --out FILE` makes the agent nash:file=FILE"
        )


def packaged_solution(game: str) -> Solution:
    with resources.as_file(resources.files(__package__) / f"nash_{game}.safetensors") as file:
        return Solution.load(file)


@functools.cache
def _packaged(game: str) -> StrategyAgent:
    return packaged_solution(game).agent()
