"""Loaded agents under names that tell them apart, in figures and in records."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scat_env.runtime.seating import agent_name, resolve_agent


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
    for key, name in zip(loaded, told_apart([each.name for each in loaded.values()], typed), strict=True):
        if name != loaded[key].name:
            loaded[key] = replace(loaded[key], name=name)
            if isinstance(key, str):  # it is our own copy, and its errors should use the name too
                rename(loaded[key].agent, name)
    return [loaded[key] for key in keys]


def told_apart(names: Sequence[str], specs: Sequence[str | None] = ()) -> list[str]:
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


def rename(agent: object, name: str) -> None:
    with contextlib.suppress(AttributeError):  # its name may be read-only
        agent.name = name  # type: ignore[attr-defined]
