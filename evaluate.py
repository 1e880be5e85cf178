"""The same as `scat evaluate`; see --help."""

import sys

from scat_agents.commands import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
