"""Writes measured tables into the docs, between marks such as `<!-- peers -->` and `<!-- /peers -->`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def publish(page: str, name: str, text: str) -> None:
    print(f"{name}\n{text}\n", flush=True)
    marked, file = re.compile(rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)", re.DOTALL), DOCS / page
    updated, found = marked.subn(lambda old: f"{old[1]}{text}\n{old[2]}", file.read_text(encoding="utf-8"))
    if not found:
        raise ValueError(f"{file} has no place marked {name}")
    file.write_text(updated, encoding="utf-8")
