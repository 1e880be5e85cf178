"""Who takes part, under distinct names: loaded players, and entrants that any process can load."""

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scat_env import AgentError, __version__
from scat_env.runtime.seating import agent_name, resolve_agent

from ..registry import load_with_sources
from ..reports.text import printable
from ..scripted.base import ScriptedAgent
from ..utils.imports import files_digest

_FROZEN = ("champion", "master", "bluffer", "nash")  # as the scripted agents are


@dataclass(frozen=True)
class Player:
    """`origin` is the spec or class of an agent whose name does not say what it is. Records keep it."""

    agent: object
    name: str
    origin: str | None = None

    @classmethod
    def of(cls, spec: object) -> "Player":
        """From a player, an agent, or anything that `load` takes."""
        if isinstance(spec, Player):
            return spec
        agent = resolve_agent(spec)
        name, kind = agent_name(agent), type(agent)
        if isinstance(spec, str | os.PathLike):
            return cls(agent, name, None if os.fspath(spec).lower() == name.lower() else os.fspath(spec))
        ours = kind.__module__.startswith(("scat_env.", "scat_agents."))
        return cls(agent, name, None if ours else f"{kind.__module__}:{kind.__qualname__}")


def load_players(specs: Sequence[object]) -> list[Player]:
    """A player for each spec: the same one wherever a spec is repeated, and otherwise with another name."""
    keys = [os.fspath(spec) if isinstance(spec, str | os.PathLike) else id(spec) for spec in specs]
    loaded = {key: Player.of(spec) for key, spec in dict(zip(keys, specs, strict=True)).items()}
    typed = [key if isinstance(key, str) else None for key in loaded]
    for key, name in zip(loaded, _told_apart([each.name for each in loaded.values()], typed), strict=True):
        if name != loaded[key].name:
            loaded[key] = replace(loaded[key], name=name)
            if isinstance(key, str):  # it is our own copy, and its errors should use the name too
                _rename(loaded[key].agent, name)
    return [loaded[key] for key in keys]


def as_players(agents: Iterable[object], known: Mapping[int, Player], *taken: str) -> dict[int, Player]:
    """By each agent's id, its player, whose name is not `taken`. A population's members are not `known`."""
    players = {id(agent): known.get(id(agent)) or Player.of(agent) for agent in agents}
    names = _told_apart([*taken, *(player.name for player in players.values())])[len(taken) :]
    return {key: replace(players[key], name=name) for key, name in zip(players, names, strict=True)}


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
        _rename(agent, self.name)
        return agent


def enter(specs: Sequence[str], agents: Sequence[object], sources: Sequence[Sequence[Path]]) -> list[Entrant]:
    """An entrant for each spec, from what `load_with_sources` gave. Namesakes go by their specs."""
    if repeated := [spec for spec in specs if specs.count(spec) > 1]:
        raise ValueError(f"{repeated[0]} is entered {specs.count(repeated[0])} times")
    names = _told_apart([printable(agent_name(agent)) for agent in agents], list(map(printable, specs)))
    return list(map(Entrant, names, specs, map(_digest, specs, agents, sources)))


def _digest(spec: str, agent: object, sources: Sequence[Path]) -> str | None:
    """Of the user's files, or else the version, as a release may change a shipped agent."""
    frozen = isinstance(agent, ScriptedAgent) or spec.partition(":")[0].lower() in _FROZEN
    return files_digest(sources) or (None if frozen else f"scat-env {__version__}")


def _told_apart(names: Sequence[str], specs: Sequence[str | None] = ()) -> list[str]:
    """Distinct names for different agents. Namesakes go by their specs, or else are numbered: `Bot #2`."""
    distinct: dict[str, None] = {}
    for name, spec in zip(names, specs or [None] * len(names), strict=True):
        label = stem = spec if spec and (names.count(name) > 1 or not name.strip()) else name
        number = 1
        while label in distinct:
            number += 1
            label = f"{stem} #{number}"
        distinct[label] = None
    return list(distinct)


def _rename(agent: object, name: str) -> None:
    with contextlib.suppress(AttributeError):  # its name may be read-only
        agent.name = name  # type: ignore[attr-defined]
