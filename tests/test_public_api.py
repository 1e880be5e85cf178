"""docs/api.md declares what is public. The packages, their docstrings and the manual keep to it."""

import ast
import importlib
import inspect
import re

import pytest
from public_api import public_names
from test_manual import NOTEBOOKS, PAGES, ROOT, blocks, cells

PUBLIC = public_names()
NOT_PROMISED = {"scat_env.surface", "scat_agents.scripted.base"}
EXTRAS = {"scat_env.jax": "pgx", "scat_env.openspiel": "pyspiel"}
# A user is handed these, and never calls their constructors.
HANDED_OUT = {
    "Attack",
    "CurvePoint",
    "BestResponse",
    "Minibatch",
    "NetworkAgent",
    "Results",
    "Scat",
    "ScatGame",
    "ScatState",
    "State",
    "TablePPO",
    "Task",
    "View",
    "ViewBatch",
}


def imported(module):
    if module in EXTRAS:
        pytest.importorskip(EXTRAS[module])
    return importlib.import_module(module)


def left_unsaid(member):
    """What the docstring of a function or class should tell, and does not."""
    text = member.__doc__ or ""
    if not text or text.startswith(f"{member.__name__}("):  # made up by a dataclass or a named tuple
        return ["what it is"]
    if member.__name__ in HANDED_OUT or (inspect.isclass(member) and issubclass(member, Exception)):
        return []
    signature = inspect.signature(member)
    arguments = [name for name in signature.parameters if name not in ("args", "kwargs")]
    unsaid = [f"`{name}`" for name in arguments if not re.search(rf"\b{name}\b", text)]
    gives = inspect.isfunction(member) and signature.return_annotation not in (None, "None")
    return unsaid + ["what it returns"] * (gives and not re.search("return|yield", text, re.IGNORECASE))


@pytest.mark.parametrize("module", PUBLIC)
def test_a_module_exports_the_declared_names(module):
    names, members = set(PUBLIC[module]), imported(module)
    assert {name for name in names if not hasattr(members, name)} == set(), "take these out of docs/api.md"
    if module == "scat_env.cards":  # released without `__all__`, so adding one would change `import *`
        return
    exported = set(members.__all__)
    assert exported - names == set(), f"add these to the row of {module} in docs/api.md"
    assert names - exported == set(), f"add these to {module}.__all__"


@pytest.mark.parametrize("module", PUBLIC)
def test_docstrings_say_what_goes_in_and_what_comes_back(module):
    members = {name: getattr(imported(module), name) for name in PUBLIC[module]}
    unsaid = {name: left_unsaid(member) for name, member in members.items() if callable(member)}
    assert {name: gaps for name, gaps in unsaid.items() if gaps} == {}, "their docstrings must tell this"


def test_that_check_can_fail():
    def deal(seed, players) -> list:
        """Deal from `seed`."""

    assert left_unsaid(deal) == ["`players`", "what it returns"]


def test_the_manual_and_the_examples_import_only_public_names():
    sources = [code for page in PAGES for code in blocks(page, "python")]
    sources += [file.read_text("utf-8") for file in (ROOT / "examples").glob("*.py")]
    sources += [re.sub(r"(?m)^( *)[%!].*", r"\1pass", code) for file in NOTEBOOKS for code in cells(file)]
    used = {
        f"{node.module}.{each.name}"
        for code in sources
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("scat_")
        for each in node.names
        if node.module not in NOT_PROMISED
    }
    declared = {*PUBLIC, *(f"{module}.{name}" for module, names in PUBLIC.items() for name in names)}
    assert "scat_env.Rules" in used
    assert used - declared == set(), "add these to docs/api.md, with a row for a new module"
