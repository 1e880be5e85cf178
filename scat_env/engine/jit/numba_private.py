"""Every use of numba's private names. tests/env/test_compiling.py fails plainly if one of them changes."""

import pickle
from collections.abc import Callable
from typing import Any

import numba
from numba.core import serialize, sigutils
from numba.core.ccallback import CFunc
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.runtime import rtsys

# Nothing compiled allocates, so arrays need no reference counts; and nothing divides by zero.
OPTIONS = {"_nrt": False, "error_model": "numpy"}
INNER_OPTIONS = {**OPTIONS, "no_cfunc_wrapper": True}


class _RuleLibrary(JITCodeLibrary):
    """LLVM code that is only ever linked into a kernel's, and optimised there."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class RuleCompiler(Compiler):
    """Numba would optimise each rule together with all that it calls, and make machine code of it that
    nothing runs. That is over a third of the time that compiling takes.
    """

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.flags.no_compile = True
        self.state.library = _RuleLibrary(context.codegen(), function.__qualname__)
        result = super().compile_extra(function)
        entry = object().__sizeof__  # never called: numba only needs a builtin function as the rule's key
        context.insert_user_function(entry, result.fndesc, [result.library])
        return result._replace(entry_point=entry)


RULE_OPTIONS = {**INNER_OPTIONS, "pipeline_class": RuleCompiler}


def dispatcher(function: Callable[..., Any], cache: Any) -> Any:
    """`numba.njit`, with our own cache in place of numba's."""
    compiled = numba.njit(nogil=True, **INNER_OPTIONS)(function)
    compiled._cache = cache
    return compiled


def c_function(function: Callable[..., Any], signature: Any, cache: Any) -> Any:
    """`numba.cfunc`, with our own cache in place of numba's."""
    compiled: Any = CFunc(function, sigutils.normalize_signature(signature), locals={}, options=dict(OPTIONS))
    compiled._cache = cache
    compiled.compile()
    return compiled


def processor_of(context: Any) -> str:
    return repr(context.codegen().magic_tuple())


def code_bytes(result: Any) -> bytes | None:
    """None for code that holds addresses of this process."""
    return None if result.library.has_dynamic_globals else serialize.dumps(result._reduce())


def code_from(content: bytes, context: Any) -> Any:
    rtsys.initialize(context)  # numba's own cache loads all of the compiler here, which takes far longer
    return CompileResult._rebuild(context, *pickle.loads(content))


def array_value(array: Any) -> Any:
    """The LLVM value of an array that an intrinsic has filled in."""
    return array._getvalue()
