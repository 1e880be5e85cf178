"""Installs the other frameworks into an environment of their own, and runs the examples in it.

    python3 tools/run_examples.py [NAME ...]

A NAME is that of a file in examples/, or the start of it; with none, all are run. The environment is
`.venv-examples`, or the folder that SCAT_EXAMPLES_VENV names. This script needs only Python itself.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from quickstart import ROOT, install

EXAMPLES = ROOT / "examples"
REQUIREMENTS = EXAMPLES / "requirements.txt"
NOT_SCRIPTS = ("own_algorithm.py",)  # `scat train` runs it; by itself it would pass without doing anything


def chosen_examples(names: list[str]) -> list[Path]:
    scripts = sorted(script for script in EXAMPLES.glob("*.py") if script.name not in NOT_SCRIPTS)
    for name in names:
        if not any(script.name.startswith(name) for script in scripts):
            sys.exit(f"error: no example is called {name!r}; there are {', '.join(s.stem for s in scripts)}")
    return [script for script in scripts if not names or script.name.startswith(tuple(names))]


def install_frameworks(folder: Path) -> Path:
    """Returns the environment's Python. Nothing is done if it has these requirements already."""
    python = install(folder, ".")
    stamp = folder / "frameworks-installed"
    wanted = REQUIREMENTS.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    if not stamp.exists() or stamp.read_bytes() != wanted:
        print(f"installing the frameworks into {folder}", file=sys.stderr)
        pip = [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--requirement", str(REQUIREMENTS)], check=True)
        stamp.write_bytes(wanted)
    return python


def failures_among(scripts: list[Path], python: Path) -> list[str]:
    """Runs every script, whether or not an earlier one has failed."""
    failed = []
    for script in scripts:
        print(f"== {script.stem}", flush=True)
        start = time.monotonic()
        status = subprocess.run([python, script]).returncode
        print(f"{'FAILED' if status else 'passed'} in {time.monotonic() - start:.0f} s", flush=True)
        if status:
            failed.append(script.stem)
    return failed


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("error: scat-env needs Python 3.11 or later")
    if {"-h", "--help"} & set(arguments):
        print(__doc__)
        return
    scripts = chosen_examples(arguments)
    try:
        python = install_frameworks(
            Path(os.environ.get("SCAT_EXAMPLES_VENV") or ROOT / ".venv-examples").absolute()
        )
    except subprocess.CalledProcessError:
        sys.exit("error: the installation failed; the lines above say why")
    if failed := failures_among(scripts, python):
        sys.exit(f"error: these examples failed: {', '.join(failed)}")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
