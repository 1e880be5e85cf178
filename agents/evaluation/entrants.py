"""Who takes part in a sweep, told in a way that another process can load."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scat_env import AgentError, __version__
from scat_env.runtime.seating import agent_name

from ..registry import load_with_sources
from ..reports.text import printable
from ..scripted.base import ScriptedAgent
from ..utils.jobs import files_digest
from .players import rename, told_apart

_FROZEN = ("champion", "master", "bluffer", "nash")  # as the scripted agents are


@dataclass(frozen=True)
class Entrant:
    name: str
    spec: str
    file_digest: str | None  # changes whenever its play may have

    def load(self) -> object:
        """Raises AgentError if it no longer loads, or is not what was entered."""
        try:
            agent, sources = load_with_sources(self.spec)
            if _digest(self.spec, agent, sources) != self.file_digest:
                raise ValueError(f"a file of {self.spec} is missing here, or has changed since the start")
        except ValueError as cause:
            error = AgentError(str(cause))
            error.agent = self.name
            raise error from cause
        rename(agent, self.name)
        return agent


def enter(specs: Sequence[str], agents: Sequence[object], sources: Sequence[Sequence[Path]]) -> list[Entrant]:
    """An entrant for each spec, from what `load_with_sources` gave. Namesakes go by their specs."""
    if repeated := [spec for spec in specs if specs.count(spec) > 1]:
        raise ValueError(f"{repeated[0]} is entered {specs.count(repeated[0])} times")
    names = told_apart([printable(agent_name(agent)) for agent in agents], list(map(printable, specs)))
    return list(map(Entrant, names, specs, map(_digest, specs, agents, sources)))


def _digest(spec: str, agent: object, sources: Sequence[Path]) -> str | None:
    """Of the user's files, or else the version, as a release may change a shipped agent."""
    frozen = isinstance(agent, ScriptedAgent) or spec.partition(":")[0].lower() in _FROZEN
    return files_digest(sources) or (None if frozen else f"scat-env {__version__}")
