#!/usr/bin/env bash
# Runs mypy (or the given path to it) on the source. It cannot follow the install's mapping of
# agents/ to scat_agents, so it is shown a link by that name.
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p build/types
ln -sfn ../../agents build/types/scat_agents
MYPYPATH=build/types "${1:-mypy}" scat_env build/types/scat_agents train.py evaluate.py benchmarks tools
