"""Writes measured tables into the docs, between marks such as `<!-- peers -->` and `<!-- /peers -->`."""

import argparse
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def with_margin(mean: float, ci95: tuple[float | None, float | None]) -> str:
    low, high = ci95
    assert low is not None and high is not None
    return f"{mean:+.4f} ± {(high - low) / 2:.4f}"


def publish(page: str, name: str, text: str) -> None:
    print(f"{name}\n{text}\n", flush=True)
    marked, file = re.compile(rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)", re.DOTALL), DOCS / page
    updated, found = marked.subn(lambda old: f"{old[1]}{text}\n{old[2]}", file.read_text(encoding="utf-8"))
    if not found:
        raise ValueError(f"{file} has no place marked {name}")
    file.write_text(updated, encoding="utf-8")


def run_parts(description: str, *parts: Callable[[], None]) -> None:
    """A command that runs them all, or those that `--only` names."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=tuple(by_name), default=tuple(by_name))
    for name in parser.parse_args().only:
        by_name[name]()
