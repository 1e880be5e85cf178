"""The public names, as docs/api.md declares them."""

import re
from pathlib import Path

API_PAGE = Path(__file__).resolve().parent.parent / "docs" / "api.md"
ROW = re.compile(r"^\| `(?P<module>scat_[\w.]+)` \|(?P<purpose>[^|]*)\|(?P<names>[^|]*)\|$", re.MULTILINE)
NAME = re.compile(r"`(\w+)`")


def public_names() -> dict[str, list[str]]:
    """Each public module's names."""
    return {row["module"]: NAME.findall(row["names"]) for row in ROW.finditer(API_PAGE.read_text("utf-8"))}
