"""Installs the project as users do, outside the clone, and checks that it works there.

Each new environment borrows the dependencies of the one that runs this, so that torch is not fetched again.
`light` borrows nothing: it runs the manual's command for an install without torch.
"""

import argparse
import json
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ("wheel", "sdist", "git", "light")
HEAVY = ("torch", "stable_baselines3", "matplotlib", "pygame")
RIVALS = ("greedy", "expert", "champion", "grandmaster", "adaptive", "search", "population:test")
PLAY = """
import gymnasium, importlib.util
assert not any(map(importlib.util.find_spec, {heavy}))
for game, rival in [*(("Hand", rival) for rival in {rivals}), ("Tiny", "nash")]:
    env, over = gymnasium.make(f"scat_env:Scat{{game}}-v1", opponents=rival), False
    env.reset(seed=0)
    while not over:
        over = env.step(env.action_space.sample())[2]
"""
PACKAGES = {"scat_env", "scat_agents"}
SHIPPED = (".py", ".toml", ".safetensors", ".html", ".typed")
FOLDERS = {"scat_env": "scat_env", "agents": "scat_agents", "configs": "scat_agents/configs"}


def run(folder: Path, *command: Any) -> str:
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"error: {' '.join(done.args)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def requirement(source: str, scratch: Path) -> str:
    if source == "git":
        return f"git+{ROOT.as_uri()}"
    if not (scratch / "dist").exists():
        run(scratch, sys.executable, "-m", "build", ROOT, "--outdir", "dist")
        run(scratch, sys.executable, "-m", "twine", "check", "--strict", *(scratch / "dist").iterdir())
    return str(next((scratch / "dist").glob("*.whl" if source == "wheel" else "*.tar.gz")))


def check_files(site: Path) -> None:
    claimed = {path.name for path in site.iterdir() if path.suffix != ".dist-info"}
    if claimed != PACKAGES:
        sys.exit(f"error: the install claims the names {sorted(claimed)}")
    for folder, package in FOLDERS.items():
        for file in (ROOT / folder).rglob("*"):
            if file.suffix in SHIPPED and not (site / package / file.relative_to(ROOT / folder)).exists():
                sys.exit(f"error: the install lacks {file.relative_to(ROOT)}")


def check(source: str, scratch: Path) -> None:
    home = scratch / source
    venv.create(home, symlinks=True)
    python, scat = home / "bin" / "python", home / "bin" / "scat"
    run(
        home,
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        requirement(source, scratch),
    )
    site = next(home.glob("lib/*/site-packages"))
    check_files(site)
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    if str(site) not in run(home, python, "-c", "import scat_agents; print(scat_agents.__file__)"):
        sys.exit("error: the new environment imports the clone, not the install")
    installed = set(site.rglob("*"))
    run(home, scat, "train", "--steps", "50000", "--set", "evaluation.final_games=1000", "--out", "run")
    run(home, scat, "evaluate", "champion", "--against", "run", "--games", "1000", "--json", "results.json")
    if json.loads((home / "results.json").read_text())["results"][0]["ci95"][0] <= 0:
        sys.exit("error: the installed champion does not beat a barely trained agent")
    if written := set(site.rglob("*")) - installed:
        sys.exit(f"error: running it wrote into the install: {sorted(written)}")
    print(f"the {source} install works")


def check_light(scratch: Path) -> None:
    home, clone = scratch / "light", scratch / "clone"
    venv.create(home, symlinks=True, with_pip=True)
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "build", "runs", "tests", "*.egg-info"))
    manual = (ROOT / "docs" / "installing.md").read_text("utf-8").splitlines()
    (command,) = (line for line in manual if line.startswith("pip install -r"))
    run(clone, "sh", "-c", f". ../light/bin/activate && {command}")
    run(home, home / "bin" / "python", "-c", PLAY.format(heavy=HEAVY, rivals=RIVALS))
    run(home, home / "bin" / "scat", "evaluate", "grandmaster", "--against", "expert", "--games", "1000")
    print("the light install works")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", default=["wheel"], help=f"any of {', '.join(SOURCES)}")
    sources = parser.parse_args().sources
    if not set(sources) <= set(SOURCES):
        parser.error(f"choose from {', '.join(SOURCES)}")
    with tempfile.TemporaryDirectory() as scratch:
        for source in sources:
            if source == "light":
                check_light(Path(scratch))
            else:
                check(source, Path(scratch))


if __name__ == "__main__":
    main()
