"""Sets up a virtual environment if there is none, then does one job in it. It needs only Python itself.

    python3 tools/quickstart.py train [arguments of train.py]
    python3 tools/quickstart.py test [arguments of pytest]
    python3 tools/quickstart.py site [--serve]
    python3 tools/quickstart.py install

The environment is `.venv`, or the folder that SCAT_VENV names. `train` installs no development tools.
"""

import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# What each job installs, and its arguments for Python.
JOBS = {
    "train": (".", ["train.py"]),
    "test": (".[dev]", ["-m", "pytest", "--numprocesses=2", "--dist=worksteal"]),
    "site": (".[docs]", ["tools/build_site.py"]),
    "install": (".[dev]", []),
}
# On Linux, PyPI's torch brings gigabytes of CUDA, and training here runs on the CPU.
TORCH = "torch==2.13.0" if sys.version_info < (3, 15) else "torch"  # that release has no later wheel
CPU_TORCH = [TORCH, "--no-deps", "--extra-index-url", "https://download.pytorch.org/whl/cpu"]
CUDA_WARNING = (
    "warning: the CPU build of torch could not be had from download.pytorch.org, so pip took the usual one. "
    "On Linux that is the CUDA build, and several gigabytes of libraries now follow. It works all the same. "
    "To avoid it, press Ctrl-C, delete {folder}, and try again when that site can be reached."
)


def install(folder: Path, requirement: str) -> Path:
    """Returns the environment's Python. Nothing is done if it has this requirement of this pyproject.toml."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    wanted = os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()
    stamp, everything = (folder / f"scat-installed{each[1:]}" for each in (requirement, ".[dev]"))
    if python.exists() and any(each.exists() and each.read_bytes() == wanted for each in (stamp, everything)):
        return python
    print(f"installing into {folder}; this takes a few minutes", file=sys.stderr)
    if not python.exists():
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
    pip = [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    has_torch = any(folder.glob("lib/*/site-packages/torch"))
    if sys.platform == "linux" and not has_torch:
        subprocess.run([*pip, "--retries", "1", *CPU_TORCH], check=True)
        if not any(folder.glob("lib/*/site-packages/torch-*+cpu*.dist-info")):
            print(CUDA_WARNING.format(folder=folder), file=sys.stderr)
    subprocess.run([*pip, "--editable", requirement], check=True, cwd=ROOT)
    stamp.write_bytes(wanted)
    return python


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("error: scat-env needs Python 3.11 or later")
    if not arguments or arguments[0] not in JOBS:
        sys.exit(__doc__)
    requirement, job = JOBS[arguments[0]]
    try:
        python = install(Path(os.environ.get("SCAT_VENV") or ROOT / ".venv").absolute(), requirement)
    except subprocess.CalledProcessError:
        sys.exit("error: the installation failed; the lines above say why")
    if not job:
        return 0
    command = [str(python), *job, *arguments[1:]]
    os.chdir(ROOT)
    if os.name == "nt":
        signal.signal(signal.SIGINT, lambda *_: None)  # the job itself handles Ctrl-C
        return subprocess.run(command).returncode
    os.execv(python, command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
