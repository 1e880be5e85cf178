"""A record told in words, or in pictures and as an animated GIF."""

from collections.abc import Iterable, Iterator

import numpy as np
from PIL import GifImagePlugin, Image

from ..arrays import Array
from ..cards import DRAW_STOCK
from ..records.record import Record
from ..records.replay import replay
from ..runtime.game import Game
from . import RENDER_FPS, SHOWDOWN_FRAMES
from .text import Phrase, Sight, deed, pennies_text, seat_names, showdown_phrases, sight_of

_FRAME_MILLISECONDS = 1000 // RENDER_FPS
_TURN_FRAMES = 2  # a finished turn stays longer than the draw that began it

_UNCHANGED = 255  # the palette entry that lets the previous frame show through
_COMMON = 192  # the entries for common colours
_VISIBLE_ERROR = 30  # summed over red, green and blue
_KEEP_FRAME = 1  # GIF's name for this is disposal method 1
_TRAILER = b";"


def record_phrases(record: Record, seat: int | None, hands: range) -> Iterator[Phrase]:
    """The lines for some hands, counted from 1, with only what `seat` saw unless that is None."""
    names = seat_names(record.players)
    hand = moves = 0
    for game, move, ends_hand in replay(record):
        hand, moves = (hand + 1, 0) if move is None else (hand, moves + 1)
        if hand not in hands:
            continue
        if move is None:
            yield from _deal_phrases(sight_of(game, seat, record.players))
            continue
        secret = move.action == DRAW_STOCK and seat not in (None, move.seat)
        yield (f"{moves:>4} ", names[move.seat], *deed(move._replace(card=None) if secret else move))
        if ends_hand:
            yield from showdown_phrases(game.view(0), names)
        elif seat is not None and game.cards[seat] and _all_just_passed(game, moves):
            yield (f"      {names[seat]} looked at", *game.view(seat).hand)
    if not record.finished and hand in hands:
        yield ("the game was broken off here",)


def _all_just_passed(game: Game, moves: int) -> bool:
    return game.rules.throw_down and moves == sum(map(bool, game.cards))


def _deal_phrases(sight: Sight) -> Iterator[Phrase]:
    view, width = sight.view, max(map(len, sight.names))
    yield (f"hand {view.hands + 1}: {sight.names[view.dealer]} dealt and turned up", view.upcard)
    for seat, cards in enumerate(sight.cards):
        if cards:
            shown = ["??" if card is None else card for card in cards]
            yield (f"  {sight.names[seat]:<{width}} ", *shown, f" ({pennies_text(view, seat)})")


def record_frames(record: Record, seat: int | None, hands: range) -> Iterator[tuple[Array, int]]:
    """The same as pictures, each with the milliseconds for which it is shown."""
    from .picture import draw_picture, pixels

    hand = 0
    for game, move, ends_hand in replay(record):
        hand += move is None
        if ends_hand and game.to_move is not None:
            continue  # its picture has the next hand in it, and so must wait for that deal
        sight = sight_of(game, seat, record.players)
        if (ends_hand or move is None) and sight.view.hands in hands:
            yield pixels(draw_picture(sight, True)), SHOWDOWN_FRAMES * _FRAME_MILLISECONDS
        if not ends_hand and hand in hands:
            frames = 1 if sight.view.phase == "discard" else _TURN_FRAMES
            yield pixels(draw_picture(sight, False)), frames * _FRAME_MILLISECONDS


def gif_chunks(frames: Iterable[tuple[Array, int]]) -> Iterator[bytes]:
    """The file for pairs of pixels and milliseconds.

    Pillow's own `save` would hold every frame in memory, which is gigabytes for a long match.
    """
    previous = None
    for frame, milliseconds in frames:
        if previous is None:
            screen = Image.new("P", (frame.shape[1], frame.shape[0]))
            yield from GifImagePlugin.getheader(screen, info={"loop": 0})[0]
            previous = ~frame
        patch, corner = _patch(previous, frame)
        yield from GifImagePlugin.getdata(
            patch,
            corner,
            duration=milliseconds,
            transparency=_UNCHANGED,
            disposal=_KEEP_FRAME,
            include_color_table=True,
        )
        previous = frame
    yield _TRAILER


def _patch(previous: Array, frame: Array) -> tuple[Image.Image, tuple[int, int]]:
    """The pixels that changed, in a palette of their own, and the corner of the area that holds them."""
    red, green, blue = np.moveaxis(previous != frame, 2, 0)
    changed = red | green | blue
    changed[0, 0] |= not changed.any()  # a frame cannot be empty
    rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
    area = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    entries = np.full(changed.shape, _UNCHANGED, np.uint8)
    entries[changed], palette = _in_few_colours(frame[changed])
    patch = Image.fromarray(entries[area])
    patch.putpalette(palette.tobytes())
    return patch, (int(columns[0]), int(rows[0]))


def _in_few_colours(colours: Array) -> tuple[Array, Array]:
    """Each pixel's entry, and the palette. Median cut keeps the felt smooth, but neglects rare colours."""
    palette = np.zeros((256, 3), np.uint8)
    entries, palette[:_COMMON] = _quantize(colours, _COMMON, Image.Quantize.MEDIANCUT)
    rare = np.abs(palette[entries].astype(np.int16) - colours).sum(axis=1) > _VISIBLE_ERROR
    if rare.any():
        spare = _UNCHANGED - _COMMON
        better, palette[_COMMON:_UNCHANGED] = _quantize(colours[rare], spare, Image.Quantize.MAXCOVERAGE)
        entries[rare] = _COMMON + better
    return entries, palette


def _quantize(colours: Array, most: int, method: Image.Quantize) -> tuple[Array, Array]:
    row = Image.fromarray(colours[None]).quantize(most, method)
    return np.array(row)[0], np.resize(np.array(row.getpalette(), np.uint8), (most, 3))
