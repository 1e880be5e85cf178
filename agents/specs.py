"""Reads a spec: a name, a path or `file.py:member`, and after a colon any `key=value` settings."""

import ast
import os
import re
from pathlib import Path
from typing import Any

_FIRST_SETTING = re.compile(r":(?=\s*\w[\w.]*\s*=)")
_NEXT_SETTING = re.compile(r",(?=\s*\w[\w.]*\s*=)")
_CLOSERS = {"'": "'", '"': '"', "(": ")", "[": "]", "{": "}"}
_FLAGS = {"true": True, "false": False}


def existing_path(text: str) -> Path | None:
    """The file or folder that the text names. SB3's `save` adds `.zip`, so that may be left out."""
    path = os.path.expanduser(text)
    if text and os.path.exists(path):
        return Path(path)
    return Path(f"{path}.zip") if os.path.isfile(f"{path}.zip") else None


def file_and_member(text: str) -> tuple[Path, str] | None:
    """The parts of `file.py:member`; None for any other text."""
    file, _, member = text.rpartition(":")
    return (Path(os.path.expanduser(file)), member) if file.lower().endswith(".py") else None


def split_settings(spec: str) -> tuple[str, str]:
    """What a spec names, and the text of its settings.

    A path may itself hold `:key=`, so the longest start of the spec that is on disk wins.
    """
    cuts = [*(colon.start() for colon in _FIRST_SETTING.finditer(spec)), len(spec)]
    cut = next((cut for cut in reversed(cuts) if _is_on_disk(spec[:cut])), cuts[0])
    return spec[:cut], spec[cut + 1 :]


def _is_on_disk(text: str) -> bool:
    source = file_and_member(text)
    if source and source[1].isidentifier() and os.path.isfile(source[0]):
        return True
    return existing_path(text) is not None


def parse_settings(text: str) -> dict[str, Any]:
    """`a=1,b=x` as keywords. A value runs to the next `,key=` that is outside its quotes or brackets."""
    settings: dict[str, Any] = {}
    pieces = _NEXT_SETTING.split(text) if text else []
    while pieces:
        key, _, value = (part.strip() for part in pieces.pop(0).partition("="))
        closer = _CLOSERS.get(value[:1], "")
        if any(piece.rstrip().endswith(closer) for piece in pieces):
            while not value.endswith(closer):
                value = f"{value},{pieces.pop(0).rstrip()}"
        settings[key] = _value_of(value)
    return settings


def _value_of(text: str) -> Any:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]  # with no escapes, as a Windows path has backslashes
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return _FLAGS.get(text.lower(), text)
