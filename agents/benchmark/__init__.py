"""Algorithms × tasks × seeds, behind `scat benchmark`. docs/benchmarking.md is the manual."""
