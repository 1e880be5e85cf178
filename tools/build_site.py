"""Builds the manual as a site in build/site, and fails on any warning.

The pages are written for a git host, where they link to the README, to notebooks and to source files. So
they are first gathered into one folder, with a page for each of those, and their links are pointed there.
"""

import argparse
import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

from nbconvert import MarkdownExporter
from public_api import API_PAGE, NAME, ROW, public_names

from scat_agents import commands

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
CONFIG = tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))["project"]
GATHERED = ROOT / CONFIG["docs_dir"]
TOP_PAGES = {
    ROOT / "README.md": "index.md",
    ROOT / "CONTRIBUTING.md": "contributing.md",
    ROOT / "CHANGELOG.md": "changelog.md",
}
PACKAGES = {"scat_env": "scat_env", "scat_agents": "agents"}
CODE_OR_LINK = re.compile(r"^```.*?^```|\]\((?!\w+:)(?P<file>[^)#\s]+)", re.DOTALL | re.MULTILINE)


def place_of(source: Path) -> Path:
    """Where a file or folder of the repository is shown."""
    if source in TOP_PAGES:
        return GATHERED / TOP_PAGES[source]
    if source.is_relative_to(DOCS):
        return GATHERED / source.relative_to(DOCS)
    if source.suffix == ".ipynb":
        return GATHERED / "tutorials" / f"{source.stem}.md"
    return GATHERED / "source" / f"{source.relative_to(ROOT)}.md"


def write(file: Path, content: str | bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)


def listing(source: Path) -> str:
    """A page that shows a source file, or the files of a folder."""
    files = sorted(file for file in source.iterdir() if file.is_file()) if source.is_dir() else [source]
    parts = ["---\nsearch:\n  exclude: true\n---", f"# {source.relative_to(ROOT).as_posix()}"]
    for file in files:
        parts += [f"## `{file.name}`"] * source.is_dir()
        parts.append(f"````{file.suffix[1:]}\n{file.read_text('utf-8')}````")
    return "\n\n".join(parts)


def relinked(text: str, source: Path) -> str:
    """The page's text with its links pointed at the site's pages. Zensical reports any that is broken."""

    def link(found: re.Match[str]) -> str:
        target = (source.parent / (found["file"] or "")).resolve()
        if not found["file"] or not target.exists():
            return found[0]
        place = place_of(target)
        if place.is_relative_to(GATHERED / "source"):
            write(place, listing(target))
        return "](" + Path(os.path.relpath(place, place_of(source).parent)).as_posix()

    return CODE_OR_LINK.sub(link, text)


def tutorial(notebook: Path) -> str:
    """The notebook with its stored outputs as Markdown. Its pictures and the file itself go beside that."""
    folder = place_of(notebook).parent
    text, resources = MarkdownExporter().from_filename(str(notebook), {"unique_key": notebook.stem})
    for name, content in (resources["outputs"] | {notebook.name: notebook.read_bytes()}).items():
        write(folder / name, content)
    title, rest = relinked(text, notebook).split("\n", 1)
    return f'{title}\n\n<a href="{notebook.name}" download>Download this page as a notebook</a>.\n{rest}'


def with_api_links(row: re.Match[str]) -> str:
    module = row["module"]
    names = NAME.sub(rf"[`\1`](api/{module}.md#{module}.\1)", row["names"])
    return f"- **[{module}](api/{module}.md)**, for {row['purpose'].strip()}:{names}"


def api_index(text: str) -> str:
    """The tables of public names as lists of links, which fit a phone."""
    return re.sub(r"(?m)^\|.*\n", "", ROW.sub(with_api_links, text))


def commands_page() -> str:
    """Each command's own --help."""

    def help_of(*words: str) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
            commands.main([*words, "--help"])
        return text.getvalue()

    os.environ |= {"COLUMNS": "90", "NO_COLOR": "1"}
    names = re.findall(r"\{([\w,]+)\}", help_of())[0].split(",")
    return "\n\n".join(["# Commands", *(f"## scat {name}\n\n```text\n{help_of(name)}```" for name in names)])


def gather() -> None:
    shutil.rmtree(GATHERED, ignore_errors=True)
    shutil.copytree(DOCS, GATHERED)
    for page in [*TOP_PAGES, *DOCS.glob("*.md")]:
        text = relinked(page.read_text("utf-8"), page)
        write(place_of(page), api_index(text) if page == API_PAGE else text)
    write(GATHERED / "commands.md", commands_page())
    for notebook in ROOT.glob("notebooks/*.ipynb"):
        write(place_of(notebook), tutorial(notebook))
    for module, names in public_names().items():
        entries = [
            f"# `{module}`",
            "Part of the [Python API](../api.md).",
            *(f"::: {module}.{n}" for n in names),
        ]
        write(GATHERED / "api" / f"{module}.md", "\n\n".join(entries) + "\n")


def gather_packages() -> None:
    """mkdocstrings reads the source by folder, and agents/ is imported under another name."""
    folder = ROOT / CONFIG["plugins"]["mkdocstrings"]["handlers"]["python"]["paths"][0]
    shutil.rmtree(folder, ignore_errors=True)
    for name, source in PACKAGES.items():
        shutil.copytree(ROOT / source, folder / name, ignore=shutil.ignore_patterns("__pycache__"))


def pages_in(nav: Any) -> set[str]:
    if isinstance(nav, str):
        return {nav}
    return {page for part in (nav.values() if isinstance(nav, dict) else nav) for page in pages_in(part)}


def check_navigation() -> None:
    """Zensical does not compare the navigation with the pages."""
    files = [*GATHERED.glob("*.md"), *GATHERED.glob("tutorials/*.md")]
    pages, listed = {file.relative_to(GATHERED).as_posix() for file in files}, pages_in(CONFIG["nav"])
    if pages - listed:
        sys.exit(f"error: add {', '.join(sorted(pages - listed))} to nav in zensical.toml")
    if listed - pages:
        sys.exit(f"error: nav in zensical.toml lists {', '.join(sorted(listed - pages))}, which is no page")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--serve", action="store_true", help="then show it at http://localhost:8000")
    arguments = parser.parse_args()
    gather()
    gather_packages()
    check_navigation()
    status = subprocess.run([sys.executable, "-m", "zensical", "build", "--strict", "--clean"], cwd=ROOT)
    if status.returncode == 0 and arguments.serve:
        os.chdir(ROOT / CONFIG["site_dir"])
        os.execv(sys.executable, [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "8000"])
    return status.returncode


if __name__ == "__main__":
    sys.exit(main())
