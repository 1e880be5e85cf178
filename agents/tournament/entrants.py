"""Who takes part, told in a way that another process can load."""

import contextlib
import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scat_env.seating import agent_name

from ..loading import load
from ..reports.text import printable


@dataclass(frozen=True)
class Entrant:
    name: str
    spec: str
    file_digest: str | None  # so that results are never mixed with those of an edited bot or a later model

    def load(self) -> Any:
        agent = load(self.spec)
        if _file_digest(self.spec) != self.file_digest:
            raise ValueError(f"{self.spec} is not the file that the tournament began with")
        with contextlib.suppress(AttributeError):  # its name may be read-only
            agent.name = self.name
        return agent


def enter(specs: Sequence[str], agents: Sequence[Any]) -> list[Entrant]:
    """Each goes by its own name; those who share one go by their specs."""
    if len(specs) < 2:
        raise ValueError("a tournament needs at least two agents")
    names = [agent_name(agent) for agent in agents]
    names = [
        printable(name if name.strip() and names.count(name) == 1 else spec)
        for name, spec in zip(names, specs, strict=True)
    ]
    ((name, times),) = Counter(names).most_common(1)
    if times > 1:
        raise ValueError(f"{name} is entered {times} times")
    return [Entrant(name, spec, _file_digest(spec)) for name, spec in zip(names, specs, strict=True)]


def _file_digest(spec: str) -> str | None:
    source = spec.rpartition(":")[0]
    path = Path(source if source.lower().endswith(".py") else spec).expanduser()
    files = sorted(path.glob("*.zip")) or sorted(path.glob("checkpoints/*.zip")) if path.is_dir() else [path]
    contents = [file.read_bytes() for file in files if file.is_file()]
    return hashlib.sha256(b"".join(contents)).hexdigest()[:16] if contents else None
