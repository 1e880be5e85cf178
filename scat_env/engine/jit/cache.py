"""Compiled code on disk. Whatever goes wrong with it costs a compile, and never a result or a run.

Numba's own cache misses a changed callee in another file, trusts a damaged file, and needs a lock on its
index. Here each piece of code is one file, named by all that it depends on and guarded by a checksum.
"""

import contextlib
import functools
import hashlib
import importlib.util
import os
import re
import secrets
import sys
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs

from . import numba_private

_CHECKSUM_SIZE = hashlib.sha256().digest_size
_TOOLS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
# Numba's settings, such as its bounds checks, change the code that it makes.
_SETTINGS = sorted(
    item for item in os.environ.items() if item[0].startswith("NUMBA_") and "CACHE" not in item[0]
)

_PACKAGES = ("scat_env", "scat_agents")
# Only imports at the top level can reach compiled code. Parsing every file would slow each start.
_IMPORT = re.compile(r"^(?:from (\S+) )?import (\([^)]*\)|.*)", re.MULTILINE)


class CodeCache:
    """The files of one function. Numba calls these methods by their names."""

    _announced = False

    def __init__(self, name: str, source_digest: str | None) -> None:
        self._name, self._digest = name, source_digest
        self.cache_path = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("scat-env")

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self._digest is None:
            return None
        try:
            stored = self._file(signature, context).read_bytes()
        except OSError:
            self._announce("on its first use")
            return None
        checksum, content = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
        if hashlib.sha256(content).digest() == checksum:
            with contextlib.suppress(Exception):
                return numba_private.code_from(content, context)
        self._announce("again, as its file was damaged")
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if self._digest is None or (content := numba_private.code_bytes(result)) is None:
            return
        file = self._file(signature, result.target_context)
        partial = file.with_name(f".{secrets.token_hex(8)}.partial")
        with contextlib.suppress(OSError):
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(hashlib.sha256(content).digest() + content)
                partial.replace(file)
            finally:
                partial.unlink(missing_ok=True)

    def flush(self) -> None:
        """A file's name fixes its content, so none is ever out of date."""

    def _file(self, signature: Any, context: Any) -> Path:
        key = repr((self._digest, str(signature), numba_private.processor_of(context), _TOOLS, _SETTINGS))
        name = f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.nbc"
        return Path(self.cache_path, str(self._digest)[:16], name)

    def _announce(self, why: str) -> None:
        """Say, once in a process, why it pauses."""
        if CodeCache._announced:
            return
        CodeCache._announced = True
        folder = Path(self.cache_path)
        nearest = next((each for each in (folder, *folder.parents) if os.path.exists(each)), folder)
        if os.path.isdir(nearest) and os.access(nearest, os.W_OK):
            outlook = f"each part is compiled once, and kept in {self.cache_path}"
        else:
            outlook = f"every run will, as {self.cache_path} cannot be written (set NUMBA_CACHE_DIR)"
        with contextlib.suppress(OSError, ValueError):
            if sys.stderr:
                print(f"scat-env: compiling {self._name} {why}; {outlook}", file=sys.stderr)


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
