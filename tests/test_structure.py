"""The layers of docs/architecture.md. import-linter holds the imports, in tools/check_layers.sh."""

import ast
import tomllib
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parent.parent
# Documented despite their spelling: a named tuple's, `os._exit`, and a field of every Pgx state.
DOCUMENTED = {"_replace", "_asdict", "_fields", "_make", "_exit", "_step_count"}
# Files that hold the uses of another library's private names. Each has a test of its own.
FOREIGN = ("_private.py",)


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in DOCUMENTED


def package_of(file):
    """`scat_env` is one package; each folder of the agents is one, and so are its loose modules together."""
    top, *rest = file.relative_to(ROOT).parts
    return f"{top}/{rest[0]}" if top == "agents" and len(rest) > 1 else top


def trespasses(sources):
    """Each use of a private name that its package does not define."""
    defined, used = defaultdict(set), []
    for file, text in sources.items():
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                defined[package_of(file)].add(node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                defined[package_of(file)].add(node.id)
            elif isinstance(node, ast.ImportFrom):
                used += [(file, each.name) for each in node.names if is_private(each.name)]
            elif isinstance(node, ast.Attribute) and is_private(node.attr):
                if ast.unparse(node.value) in ("self", "cls", "super()"):
                    defined[package_of(file)].add(node.attr)
                else:
                    used.append((file, node.attr))
    return [f"{file.name}: {name}" for file, name in used if name not in defined[package_of(file)]]


def test_no_package_reads_anothers_private_names():
    files = [file for top in ("scat_env", "agents") for file in (ROOT / top).rglob("*.py")]
    sources = {file: file.read_text("utf-8") for file in files if not file.name.endswith(FOREIGN)}
    assert trespasses(sources) == []


def test_that_check_can_fail():
    sources = {
        ROOT / "scat_env/view.py": "class View:\n def __init__(self): self._log = 1",
        ROOT / "agents/search/agent.py": "from scat_env.view import _optional\nview._log",
    }
    assert trespasses(sources) == ["agent.py: _optional", "agent.py: _log"]


def test_the_architecture_page_maps_every_package():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    folders = [file.parent for top in ("scat_env", "agents") for file in (ROOT / top).rglob("__init__.py")]
    assert [str(folder) for folder in folders if f"{folder.name}/`" not in page] == []


def test_the_light_install_asks_for_the_same_versions_as_the_full_one():
    full = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    _, *light = (ROOT / "requirements-light.txt").read_text("utf-8").splitlines()
    assert set(light) < set(full)
