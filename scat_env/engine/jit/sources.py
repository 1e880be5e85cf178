"""A digest of all the source that a module's compiled code can depend on."""

import functools
import hashlib
import importlib.util
import re
import sys

_PACKAGES = ("scat_env", "scat_agents")
# Only imports at the top level can reach compiled code. Parsing every file would slow each start.
_IMPORT = re.compile(r"^(?:from (\S+) )?import (\([^)]*\)|.*)", re.MULTILINE)


@functools.cache
def source_digest(module: str) -> str | None:
    """Of the module and all of ours that it imports, however indirectly. None if a source is missing."""
    found, waiting = {}, [module]
    while waiting:
        name = waiting.pop()
        if name not in found:
            if (read := _read(name)) is None:
                return None
            found[name], imported = read
            waiting += imported
    return hashlib.sha256(repr(sorted(found.items())).encode()).hexdigest()


@functools.cache
def _read(name: str) -> tuple[str, list[str]] | None:
    """A module's own digest and its imports. Kept, so that a later edit cannot pass for the loaded code."""
    module = sys.modules.get(name)
    if module is None or name.partition(".")[0] not in _PACKAGES:
        return None
    try:
        source = module.__spec__.loader.get_source(name)  # type: ignore[union-attr]
    except (AttributeError, ImportError):
        return None
    if source is None:
        return None
    imported = []
    for origin, members in _IMPORT.findall(source):
        names = re.findall(r"[\w.]+", re.sub("#.*", "", members))
        if origin:
            origin = importlib.util.resolve_name(origin, module.__package__)
            names = [origin, *(f"{origin}.{member}" for member in names)]
        imported += [each for each in names if each.partition(".")[0] in _PACKAGES and each in sys.modules]
    return hashlib.sha256(source.encode()).hexdigest(), imported
