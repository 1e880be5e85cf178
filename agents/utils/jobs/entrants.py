"""Who takes part, told in a way that another process can load."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scat_env.runtime.seating import agent_name

from ...registry import load_with_sources
from ...reports.text import printable
from .inputs import sources_digest


@dataclass(frozen=True)
class Entrant:
    name: str
    spec: str
    file_digest: str | None  # of all the files that were read to load it

    def load(self) -> Any:
        agent, sources = load_with_sources(self.spec)
        if sources_digest(sources) != self.file_digest:
            raise ValueError(f"a file of {self.spec} is missing here, or has changed since the start")
        with contextlib.suppress(AttributeError):  # its name may be read-only
            agent.name = self.name
        return agent


def enter(specs: Sequence[str], agents: Sequence[Any], sources: Sequence[Sequence[Path]]) -> list[Entrant]:
    """Each goes by its own name; those who share one go by their specs."""
    names = [agent_name(agent) for agent in agents]
    names = [
        printable(name if name.strip() and names.count(name) == 1 else spec)
        for name, spec in zip(names, specs, strict=True)
    ]
    ((name, times),) = Counter(names).most_common(1)
    if times > 1:
        raise ValueError(f"{name} is entered {times} times")
    return list(map(Entrant, names, specs, map(sources_digest, sources)))
