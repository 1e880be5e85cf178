"""How functions are compiled and cached.

`rule` marks a function that compiled code calls; `kernel` marks one that Python calls.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Nothing compiled allocates, so arrays need no reference counts; and nothing divides by zero.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_INNER_OPTIONS = {**_OPTIONS, "no_cfunc_wrapper": True}
_ENGINE = Path(__file__).parent
_CONSTANTS = [_ENGINE.parent / name for name in ("cards.py", "observation.py", "rules.py")]
_LOCK_SECONDS = 10
_config_lock = threading.RLock()  # numba's settings are global, and the arena's threads may compile
_compiled_modules: set[str] = set()
_rule_folders: dict[int, Path] = {}  # by the rule's id


def rule(function: F) -> F:
    return _register(function, forceinline=True)


def shared_rule(function: F) -> F:
    """A large rule with several callers, which would be slow to compile if each had a copy."""
    return _register(function)


def _register(function: F, **options: Any) -> F:
    _rule_folders[id(function)] = Path(inspect.getfile(function)).parent
    return cast(F, register_jitable(**options, **_INNER_OPTIONS)(function))


def kernel(function: F) -> F:
    with _cache_for(function) as cached:
        compiled = numba.njit(nogil=True, cache=cached, **_INNER_OPTIONS)(function)
    if cached and hasattr(compiled, "_cache"):  # it has none under NUMBA_DISABLE_JIT
        _save_one_at_a_time(compiled._cache)
    return cast(F, compiled)


def _save_one_at_a_time(cache: Any) -> None:
    """Two processes that save different signatures at once would give their files the same number."""
    save = cache.save_overload

    def save_alone(*args: Any) -> None:
        from filelock import FileLock  # slow to import, and needed only after compiling

        # A full disk or a stuck process costs only a later compile.
        with contextlib.suppress(OSError), FileLock(Path(cache.cache_path, "lock"), _LOCK_SECONDS):
            save(*args)

    cache.save_overload = save_alone


def callback(function: Callable[..., Any], signature: Any, source: Callable[..., Any]) -> Any:
    """Compile `function` now, to be called by its address. It is cached with the code of `source`."""
    function.__qualname__ = f"{source.__module__}.{source.__qualname__}"  # names its cache file
    with _cache_for(source) as cached:
        return numba.cfunc(signature, cache=cached, **_OPTIONS)(function)


@contextlib.contextmanager
def _cache_for(function: Callable[..., Any]) -> Iterator[bool]:
    _compiled_modules.add(function.__module__)
    imported = {_rule_folders.get(id(value), _ENGINE) for value in function.__globals__.values()}
    folder = _cache_folder(frozenset({_ENGINE, Path(inspect.getfile(function)).parent, *imported}))
    with _config_lock:
        users_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = folder or users_folder
        try:
            yield folder is not None
        finally:
            numba.config.CACHE_DIR = users_folder


@functools.cache
def _cache_folder(packages: frozenset[Path]) -> str | None:
    """A folder named after the sources, as numba's own check misses a changed callee in another file."""
    digest = hashlib.sha256()
    for source in sorted({*_CONSTANTS, *(file for package in packages for file in package.glob("*.py"))}):
        digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("scat-env")
    folder = Path(root, digest.hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return str(folder)


class _CompileNotice(event.Listener):
    """Says, once, why the first use pauses."""

    said = False

    def on_start(self, compiling: Any) -> None:
        if not self.said and compiling.data["dispatcher"].py_func.__module__ in _compiled_modules:
            self.said = True
            print("scat-env: compiling the engine; later runs load it from the cache", file=sys.stderr)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
