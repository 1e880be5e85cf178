"""Text and pictures of a game. pygame is loaded only when a picture is asked for."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

from ..checks import one_of, whole_number
from ..rules import Rules
from ..runtime.game import Game
from ..runtime.view import View
from .text import Sight, sight_of, table_text

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2
SHOWDOWN_FRAMES = 5  # how long a window or a GIF dwells on a showdown


class Renderer:
    """Draws what `seat` sees, or a spectator. `learner` is the caller's seat, if it plays only one."""

    def __init__(
        self,
        rules: Rules,
        mode: str | None,
        seat: int | None,
        modes: Sequence[str] = RENDER_MODES,
        learner: int | None = None,
    ) -> None:
        self.mode = None if mode is None else one_of("render_mode", mode, tuple(modes))
        self._seat = None if seat is None else whole_number("render_seat", seat, 0, rules.num_players - 1)
        self._learner = learner
        self._window: Any = None
        self._last_shown: Sight | None = None

    def render(self, game: Game) -> Any:
        if self.mode is None:
            warnings.warn("render() does nothing, as the env was made without a render_mode", stacklevel=3)
            return None
        sight = sight_of(game, self._seat)
        if self.mode == "ansi":
            return table_text(sight)
        from .picture import Window, draw_picture, pixels

        showdown = self._hand_just_ended(sight.view)
        if self.mode == "rgb_array":
            return pixels(draw_picture(sight, showdown))
        self._window = self._window or Window(RENDER_FPS)
        if showdown and sight != self._last_shown:
            self._window.show(draw_picture(sight, True), SHOWDOWN_FRAMES)
        if not showdown or self._caller_plays_on(sight.view):
            self._window.show(draw_picture(sight, False))
        self._last_shown = sight
        return None

    def _hand_just_ended(self, view: View) -> bool:
        """A match deals again at once, so a showdown is news until the caller has moved in the next hand."""
        moved = any(self._learner in (None, move.seat) for move in view.history)
        return view.phase == "over" or (view.hands > 0 and not moved)

    def _caller_plays_on(self, view: View) -> bool:
        return view.phase != "over" and (self._learner is None or view.in_game[self._learner])

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._window = self._last_shown = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_window": None, "_last_shown": None}
