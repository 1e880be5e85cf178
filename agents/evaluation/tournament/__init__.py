"""Round robins, behind `scat tournament`. docs/evaluation.md is the manual."""
