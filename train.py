"""The same as `scat train`; see --help."""

import sys

from scat_agents.commands import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
