"""Who takes part in a sweep, told in a way that another process can load."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scat_env import __version__
from scat_env.runtime.seating import agent_name

from ..registry import load_with_sources
from ..reports.text import printable
from ..scripted.base import ScriptedAgent
from ..utils.jobs import files_digest


@dataclass(frozen=True)
class Entrant:
    name: str
    spec: str
    file_digest: str | None  # changes whenever its play may have

    def load(self) -> Any:
        agent, sources = load_with_sources(self.spec)
        if _digest(agent, sources) != self.file_digest:
            raise ValueError(f"a file of {self.spec} is missing here, or has changed since the start")
        with contextlib.suppress(AttributeError):  # its name may be read-only
            agent.name = self.name
        return agent


def enter(specs: Sequence[str], agents: Sequence[Any], sources: Sequence[Sequence[Path]]) -> list[Entrant]:
    """An entrant for each spec, from what `load_with_sources` gave. Namesakes go by their specs."""
    names = [agent_name(agent) for agent in agents]
    names = [
        printable(name if name.strip() and names.count(name) == 1 else spec)
        for name, spec in zip(names, specs, strict=True)
    ]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"{name} is entered {names.count(name)} times")
    return list(map(Entrant, names, specs, map(_digest, agents, sources)))


def _digest(agent: Any, sources: Sequence[Path]) -> str | None:
    """Of the user's files, or else the version: a release may change any shipped agent but a scripted one."""
    return files_digest(sources) or (None if isinstance(agent, ScriptedAgent) else f"scat-env {__version__}")
