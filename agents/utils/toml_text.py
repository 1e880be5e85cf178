"""TOML from users, in files and on the command line: its limits, and the backslashes of Windows paths."""

import itertools
import re
import tomllib
from collections.abc import Iterator
from typing import Any

MAX_DEPTH = 20
BACKSLASH_HINT = (
    "a backslash in double quotes starts an escape, so write a path in single quotes or with forward slashes"
)

_STRING_OR_COMMENT = re.compile(
    r'''"""(?:\\.|[^\\])*?(?:"{3,5}|\\?\Z)|"(?:\\.|[^"\\\n])*"?|'{3}.*?(?:'{3,5}|\Z)|'[^'\n]*'?|#[^\n]*''',
    re.DOTALL,
)
_FROM_ESCAPE = re.compile("[\b\t\n\f\r]")  # what `runs\new` and the like turn into
_TOO_DEEP = f"settings may be nested at most {MAX_DEPTH} deep"


def parse_toml(text: str) -> dict[str, Any]:
    """Raises TOMLDecodeError for bad syntax, and plain ValueError for what is nested too deeply."""
    # Looked for first, as tomllib overflows the stack on brackets, and takes minutes over a long dotted key.
    bare = _STRING_OR_COMMENT.sub("", text)
    brackets = itertools.accumulate(1 if mark in "[{" else -1 for mark in re.findall(r"[][{}]", bare))
    dots = (part.count(".") for part in re.split(r"[=,\n]", bare))
    if any(depth > MAX_DEPTH for depth in itertools.chain(brackets, dots)):
        raise ValueError(_TOO_DEEP)
    return require_shallow(tomllib.loads(text))


def require_shallow(settings: dict[str, Any]) -> dict[str, Any]:
    level: list[Any] = list(settings.values())
    for _ in range(MAX_DEPTH):
        level = [item for value in level for item in _items(value)]
    if level:
        raise ValueError(_TOO_DEEP)
    return settings


def parse_value(text: str) -> Any:
    """A value as typed on the command line: TOML, or else plain text. A path keeps its backslashes."""
    parse = parse_toml if text.startswith(("[", "{")) or "\n" in text else tomllib.loads
    for spelling in (text, text.replace("\\", "\\\\")):
        try:
            value = parse(f"value = {spelling}")["value"]
        except tomllib.TOMLDecodeError:
            continue
        if "\\" not in text or not any(mangled_paths(value)):
            return value
    return text


def mangled_paths(value: Any) -> Iterator[str]:
    """The strings and keys in a value that hold what TOML makes of a backslash and a letter."""
    if isinstance(value, str) and _FROM_ESCAPE.search(value):
        yield value
    for item in [*value, *value.values()] if isinstance(value, dict) else _items(value):
        yield from mangled_paths(item)


def _items(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
