"""Times the product, and remakes its shipped files and published figures.

    python benchmarks NAME [arguments]

A script that measures a figure writes it into its page of the manual. Each takes --help.
"""

import ast
import runpy
import sys
from pathlib import Path


def scripts() -> dict[str, str]:
    """Each script's name, and the first line of its docstring. Reading them saves importing them all."""
    texts = {file.stem: file.read_text("utf-8") for file in sorted(Path(__file__).parent.glob("[a-z]*.py"))}
    return {
        name: (ast.get_docstring(ast.parse(text)) or "").partition("\n")[0]
        for name, text in texts.items()
        if '__name__ == "__main__"' in text
    }


if __name__ == "__main__":
    known = scripts()
    if len(sys.argv) < 2 or sys.argv[1] not in known:
        print(__doc__, *(f"{name:18}{summary}" for name, summary in known.items()), sep="\n")
        sys.exit(
            0 if sys.argv[1:] in ([], ["-h"], ["--help"]) else f"error: there is no script {sys.argv[1]!r}"
        )
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
