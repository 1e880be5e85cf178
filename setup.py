"""Lists the packages, and gives the README to package indexes. All other metadata is in pyproject.toml."""

import re
from pathlib import Path

from setuptools import find_packages, setup


def for_an_index(readme: str) -> str:
    """An index has none of the repository's files, so pictures from it go, and links to it become text."""
    readme = re.sub(r"^!\[[^\]]*\]\((?!https?:)[^)]*\)\n+", "", readme, flags=re.MULTILINE)
    return re.sub(r"\[([^\]]*)\]\((?!https?:)[^)]*\)", r"\1", readme)


if __name__ == "__main__":
    readme = Path(__file__).with_name("README.md").read_text("utf-8")
    ours = find_packages(include=["scat_env*", "agents*"])
    packages = [re.sub("^agents", "scat_agents", name) for name in ours] + ["scat_agents.configs"]
    setup(
        packages=packages,
        long_description=for_an_index(readme),
        long_description_content_type="text/markdown",
    )
