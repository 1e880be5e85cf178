"""Text and pictures of a game. pygame is loaded only when a picture is asked for."""

import warnings
from collections.abc import Sequence
from typing import Any

from ..checks import one_of
from ..game import Game
from .text import table_text

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2


class Renderer:
    """Draws the spectator's picture, which shows every card."""

    def __init__(self, mode: str | None, modes: Sequence[str] = RENDER_MODES) -> None:
        self.mode = None if mode is None else one_of("render_mode", mode, tuple(modes))
        self._window: Any = None

    def render(self, game: Game) -> Any:
        if self.mode is None:
            warnings.warn("render() does nothing, as the env was made without a render_mode", stacklevel=3)
            return None
        if self.mode == "ansi":
            return table_text(game.view(0), game.cards)
        from . import picture

        surface = picture.draw_table(game.view(0), game.cards)
        if self.mode == "rgb_array":
            return picture.pixels(surface)
        self._window = self._window or picture.Window(RENDER_FPS)
        self._window.show(surface)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_window": None}
