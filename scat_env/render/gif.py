"""Pictures as an animated GIF."""

from collections.abc import Iterable, Iterator

import numpy as np
from PIL import GifImagePlugin, Image

from ..engine.state import Array

_UNCHANGED = 255  # the palette entry that lets the previous frame show through
_KEEP_FRAME = 1  # GIF's name for this is disposal method 1
_TRAILER = b";"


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
    colours = Image.fromarray(frame[changed][None]).quantize(_UNCHANGED, Image.Quantize.MEDIANCUT)
    entries = np.full(changed.shape, _UNCHANGED, np.uint8)
    entries[changed] = np.asarray(colours)[0]
    patch = Image.fromarray(entries[area])
    patch.putpalette(bytes(colours.getpalette() or []).ljust(3 * 256, b"\0"))
    return patch, (int(columns[0]), int(rows[0]))
