"""Imports a user's Python file by its path, with the modules beside it, as Python runs a script.

It also lists the files that an agent is made from, so that a stored result can be told to be stale.
"""

import ast
import contextlib
import hashlib
import importlib.util
import itertools
import os
import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType

import cloudpickle  # type: ignore[import-untyped]

# The path is part of a module's name, so that two files called bot.py can meet.
PREFIX = "scat_user_"

_OUR_PACKAGES = {"scat_env", "scat_agents"}
_PACKAGE = Path(__file__).resolve().parents[1]
_MOST_IN_A_CHECKPOINT = 1_000
_DIGITS = 16

_lists: ContextVar[tuple[list[Path], ...]] = ContextVar("lists of sources", default=())
_made_from: dict[str, dict[Path, str | None]] = {}  # by module, the digest of each file that it read
_neighbours: dict[str, Path] = {}  # by top-level module, the folder of the user's file that imported it


@contextlib.contextmanager
def collecting_sources() -> Iterator[list[Path]]:
    """Gives a list that grows by each file noted inside the block, in order and once each."""
    files: list[Path] = []
    token = _lists.set((*_lists.get(), files))
    try:
        yield files
    finally:
        _lists.reset(token)


def note_source(file: str | os.PathLike[str]) -> None:
    """Say that the agent being made depends on this file. What comes with the package is left out."""
    path = Path(os.path.abspath(file))
    if not path.resolve().is_relative_to(_PACKAGE):
        for files in _lists.get():
            if path not in files:
                files.append(path)


def note_sources_at(path: Path) -> None:
    """Note a file, or the files of a checkpoint: a small folder that does not hold the working one."""
    if path.is_file():
        note_source(path)
    elif not Path.cwd().is_relative_to(path.resolve()):
        entries = list(itertools.islice(path.rglob("*"), _MOST_IN_A_CHECKPOINT + 1))
        if len(entries) <= _MOST_IN_A_CHECKPOINT:
            for file in sorted(filter(Path.is_file, entries)):
                note_source(file)


def files_digest(files: Iterable[Path]) -> str | None:
    """Tells when any of a user's files has changed or gone, wherever they lie. No files have none."""
    ordered = sorted(filter(Path.is_file, files), key=lambda file: (file.name, file))
    digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in ordered]
    if len(digests) > 1:
        return hashlib.sha256("".join(digests).encode()).hexdigest()[:_DIGITS]
    return digests[0][:_DIGITS] if digests else None


def import_file(file: Path) -> ModuleType:
    """The module of a Python file. It is run again only if a file that it read has changed since."""
    file = file.resolve()
    name = PREFIX + hashlib.sha256(os.fsencode(file)).hexdigest()[:_DIGITS]
    read = _made_from.get(name) if name in sys.modules else None
    if read is None or any(files_digest([path]) != was for path, was in read.items()):
        _made_from.pop(name, None)
        _forget(list(_neighbours))
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        cloudpickle.register_pickle_by_value(module)  # no other process could import it by this name
        with collecting_sources() as files, beside(file):
            exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
        _made_from[name] = {path: files_digest([path]) for path in files}
    for path in _made_from[name]:
        note_source(path)
    return sys.modules[name]


@contextlib.contextmanager
def beside(file: Path) -> Iterator[None]:
    """Within this, the modules beside `file` can be imported, even if another folder's had the same names."""
    folder, stated = file.resolve().parent, with_neighbours(file)
    # One that no statement names, as a pickle's, is known only by being imported, so that must happen again.
    loaded = (name for name in list(sys.modules) if name.partition(".")[0] in _neighbours)
    unstated = {name.partition(".")[0] for name in loaded if set(_module_files(name, folder)) - set(stated)}
    others = {name for name, home in _neighbours.items() if home != folder and _files_of(name, folder)}
    _forget(list(unstated | others))
    before = set(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        imported = sorted(set(sys.modules) - before)
        fresh = [name for name in imported if _files_of(name, folder)]
        _neighbours.update(dict.fromkeys(fresh, folder))
        for name in fresh:  # another process would not find them either
            cloudpickle.register_pickle_by_value(sys.modules[name])
    for path in [*stated, *(path for name in imported for path in _module_files(name, folder))]:
        note_source(path)


def with_neighbours(file: Path) -> list[Path]:
    """The file, and those beside it that its import statements lead to. Stored digests follow this order."""
    found = [file.resolve()]
    folder = found[0].parent
    for path in found:
        with contextlib.suppress(SyntaxError, ValueError):  # importing it reports that
            for module in _modules_named_in(path, path.relative_to(folder).parts[:-1]):
                found += [each for each in _module_files(module, folder) if each not in found]
    return found


def _modules_named_in(file: Path, package: tuple[str, ...]) -> Iterator[str]:
    """Each dotted name that the file's statements may import, after the packages above it."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, module = getattr(node, "level", 0), getattr(node, "module", None)
            above = [*(package[: len(package) + 1 - level] if level else ()), *filter(None, [module])]
            for alias in node.names:
                yield from itertools.accumulate(".".join([*above, alias.name]).split("."), "{}.{}".format)


def _module_files(module: str, folder: Path) -> list[Path]:
    place, ours = folder.joinpath(*module.split(".")), module.partition(".")[0] in _OUR_PACKAGES
    return [] if ours else list(filter(Path.is_file, (Path(f"{place}.py"), place / "__init__.py")))


def _files_of(name: str, folder: Path) -> list[Path]:
    if name in _OUR_PACKAGES or not name.isidentifier():
        return []
    return sorted([*folder.glob(f"{name}.py"), *folder.glob(f"{name}/**/*.py")])


def _forget(packages: list[str]) -> None:
    for package in packages:
        for path in _files_of(package, _neighbours.pop(package)):
            with contextlib.suppress(OSError):  # bytecode is checked only by size and by whole seconds
                os.remove(importlib.util.cache_from_source(str(path)))
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]
