"""How functions are compiled.

`rule` marks a function that compiled code calls; `kernel` marks one that Python calls.
"""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

import numba
from numba.extending import register_jitable

from . import numba_private
from .cache import CodeCache, source_digest

F = TypeVar("F", bound=Callable[..., Any])


def rule(function: F) -> F:
    return _register(function, forceinline=True)


def shared_rule(function: F) -> F:
    """A large rule with several callers, which would be slow to compile if each had a copy."""
    return _register(function)


def _register(function: F, **options: Any) -> F:
    source_digest(function.__module__)  # read now, while the files are those that were loaded
    return cast(F, register_jitable(**options, **numba_private.RULE_OPTIONS)(function))


def _refuse(*arguments: Any) -> NoReturn:
    raise ValueError("NUMBA_DISABLE_JIT is set, but the Scat engine runs only as compiled code; unset it")


def kernel(function: F) -> F:
    if numba.config.DISABLE_JIT:
        return cast(F, _refuse)
    return cast(F, numba_private.dispatcher(function, _cache_for(function, function)))


def entry_point(compiled: Any, *like: Any) -> Callable[..., Any]:
    """A kernel for arguments of exactly these types. It does not check them, which saves microseconds."""
    return _refuse() if compiled is _refuse else compiled.compile(tuple(map(numba.typeof, like)))


def callback(
    function: Callable[..., Any], signature: Any, source: Callable[..., Any], variant: str = ""
) -> Any:
    """Compile `function` now, to be called by its address.

    It is `source` or a closure over it. `variant` must name all else that the closure holds.
    """
    if numba.config.DISABLE_JIT:
        _refuse()
    cache = _cache_for(source, function, variant)
    function.__qualname__ = f"{source.__module__}.{source.__qualname__}{variant}"  # keeps symbols apart
    return numba_private.c_function(function, signature, cache)


def _cache_for(source: Callable[..., Any], entry: Callable[..., Any], variant: str = "") -> CodeCache:
    digests = source_digest(source.__module__), source_digest(entry.__module__)
    # What a closure holds is in no source file.
    known = all(digests) and source.__closure__ is None
    name = f"{source.__module__.rpartition('.')[2]}.{source.__name__}{variant}"
    return CodeCache(name, "".join(map(str, digests)) if known else None)
