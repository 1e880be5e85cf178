"""The README and the docs: their Python runs, their commands parse and their links lead somewhere."""

import argparse
import importlib
import json
import re
import runpy
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
PAGES = [README, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page, *languages):
    return [code for language, code in FENCED.findall(page.read_text("utf-8")) if language in languages]


def cells(notebook, kind="code"):
    every_cell = json.loads(notebook.read_bytes())["cells"]
    return ["".join(cell["source"]) for cell in every_cell if cell["cell_type"] == kind]


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def commands(page):
    for block in blocks(page, "", "sh", "bash", "console"):
        for line in block.replace("\\\n", " ").splitlines():
            if found := re.match(r"(?:\$ )?(?:scat (\w+)|python (train|evaluate)\.py)(.*)", line):
                yield found[1] or found[2], shlex.split(found[3], comments=True)


def each_page(wanted):
    return pytest.mark.parametrize("page", list(filter(wanted, PAGES)), ids=lambda page: page.name)


@pytest.mark.slow
@each_page(lambda page: blocks(page, "python"))
def test_python_blocks_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names = {"__name__": "example"}
    for code in blocks(page, "python"):
        for extra in re.findall(r"^(?:import|from) (pgx|pyspiel|supersuit)", code, re.MULTILINE):
            pytest.importorskip(extra)
        if saved_as := re.match(r"# (\w+\.py)\n", code):
            Path(saved_as[1]).write_text(code, "utf-8")
        if page.name in ("README.md", "frameworks.md"):  # other tests train these recipes in full
            code = re.sub(r"learn\([\d_]+\)", "learn(1_000)", code)
        exec(compile(code, page.name, "exec"), names)


@each_page(lambda page: list(commands(page)))
def test_commands_take_the_options_shown(page):
    for name, arguments in commands(page):
        parser = argparse.ArgumentParser(allow_abbrev=False)
        importlib.import_module(f"scat_agents.commands.{name}").add_arguments(parser)
        assert parser.parse_known_args(arguments)[1] == []


@each_page(lambda page: "](" in prose(page))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    pages = [page.relative_to(ROOT).as_posix() for page in [*PAGES[1:], *NOTEBOOKS]]
    assert [page for page in pages if f"({page})" not in prose(README)] == [], "add these to its table"


def test_an_index_gets_the_readme_without_links_into_the_repository():
    for_an_index = runpy.run_path(str(ROOT / "setup.py"))["for_an_index"]
    text = for_an_index(README.read_text("utf-8"))
    assert re.findall(r"\]\((?!https://).*", text) == []
    assert all(code in text for code in blocks(README, "python"))
    assert for_an_index("![a](a.gif)\n\n[b](b.md) [c](https://c.org)") == "b [c](https://c.org)"
