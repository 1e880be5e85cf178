"""Imports a user's Python file by its path.

The file becomes a submodule of this one, with the path spelt out in its name. So two files called bot.py
can meet, and another process that unpickles one of their objects finds the file again.
"""

import ast
import contextlib
import hashlib
import importlib.abc
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from .sources import collecting_sources, note_source

PREFIX = f"{__name__}.at_"
__path__: list[str] = []

_OUR_PACKAGES = ("scat_env", "scat_agents")

_made_from: dict[str, dict[Path, bytes | None]] = {}  # by module, the digest of each file that it read
_neighbours: dict[str, Path] = {}  # by top-level module, the folder of the user's file that imported it
_imported_as: dict[Path, bytes | None] = {}  # by neighbour's file, its digest when it was imported


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, path: Any, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(name, self) if name.startswith(PREFIX) else None

    def exec_module(self, module: ModuleType) -> None:
        file = Path(os.fsdecode(bytes.fromhex(module.__name__.removeprefix(PREFIX))))
        module.__file__ = str(file)
        with collecting_sources() as files, beside(file):
            exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
        _made_from[module.__name__] = {path: _digest(path) for path in files}


sys.meta_path.append(_Importer())


def import_file(file: Path) -> ModuleType:
    """The file is run again only if it has changed, or a neighbour or an agent that it loads has."""
    name = PREFIX + os.fsencode(file.resolve()).hex()
    edited = _forget_edited_neighbours(file.resolve().parent)
    if edited or any(_digest(path) != digest for path, digest in _made_from.get(name, {}).items()):
        sys.modules.pop(name, None)
    module = importlib.import_module(name)
    for path in _made_from.get(name, {}):
        note_source(path)
    return module


@contextlib.contextmanager
def beside(file: Path) -> Iterator[None]:
    """Lets the file import its own neighbours, as a script can, even if another's had the same names."""
    file = file.resolve()
    folder = file.parent
    _forget([name for name, home in _neighbours.items() if home != folder and _holds(folder, name)])
    before = set(sys.modules)
    note_source(file)
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        fresh = sorted(set(sys.modules) - before)
        _neighbours.update({name: folder for name in fresh if "." not in name and _holds(folder, name)})
    imported = [path for name in fresh if (path := _file_of(name, folder))]
    _imported_as.update({path: _digest(path) for path in imported})
    for path in sorted({*_named_in_imports(file), *imported}):
        note_source(path)


def _holds(folder: Path, module: str) -> bool:
    return (folder / f"{module}.py").is_file() or any((folder / module).glob("*.py"))


def _forget(packages: list[str]) -> None:
    for package in packages:
        del _neighbours[package]
        for loaded in [loaded for loaded in sys.modules if loaded.partition(".")[0] == package]:
            del sys.modules[loaded]


def _forget_edited_neighbours(folder: Path) -> bool:
    """All of the folder's are forgotten if one was edited, as they may hold values from each other."""
    files = [path for path in _imported_as if path.is_relative_to(folder)]
    edited = [path for path in files if _digest(path) != _imported_as[path]]
    for path in edited:
        del _imported_as[path]
        with contextlib.suppress(OSError):  # bytecode is checked only by size and by whole seconds
            os.remove(importlib.util.cache_from_source(str(path)))
    if edited:
        _forget([name for name, home in _neighbours.items() if home == folder])
    return bool(edited)


def _file_of(module: str, folder: Path) -> Path | None:
    """The file of a neighbour in this folder; None for any other module."""
    if module not in sys.modules or module.partition(".")[0] in _OUR_PACKAGES:
        return None
    file = getattr(sys.modules[module], "__file__", None)
    place = folder.joinpath(*module.split("."))
    for path in (place.with_name(f"{place.name}.py"), place / "__init__.py"):
        if isinstance(file, str) and os.path.realpath(file) == os.path.realpath(path):
            return path
    return None


def _named_in_imports(file: Path) -> list[Path]:
    """The neighbours that import statements lead to. One that was imported earlier shows only here."""
    folder, found = file.parent, [file]
    for path in found:
        for module in _imports_in(path, path.relative_to(folder).parts[:-1]):
            if (neighbour := _file_of(module, folder)) and neighbour not in found:
                found.append(neighbour)
    return found


def with_neighbours(file: Path) -> list[Path]:
    """The file, and those beside it that its import statements lead to. Nothing is run."""
    found = [file.resolve()]
    folder = found[0].parent
    for path in found:
        with contextlib.suppress(SyntaxError, ValueError):  # importing it reports that
            for module in _imports_in(path, path.relative_to(folder).parts[:-1]):
                place = folder.joinpath(*module.split("."))
                for each in (Path(f"{place}.py"), place / "__init__.py"):
                    if module.partition(".")[0] not in _OUR_PACKAGES and each.is_file() and each not in found:
                        found.append(each)
    return found


def _imports_in(file: Path, package: tuple[str, ...]) -> Iterator[str]:
    """Every dotted name that the file may import, and the packages above each."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start: list[str] = []
            if isinstance(node, ast.ImportFrom):
                start += package[: len(package) - node.level + 1] if node.level else ()
                start += node.module.split(".") if node.module else ()
            for alias in node.names:
                parts = [*start, *alias.name.split(".")]
                yield from (".".join(parts[: count + 1]) for count in range(len(parts)))


def _digest(file: Path) -> bytes | None:
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").digest()
    except OSError:
        return None
