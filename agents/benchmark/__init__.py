"""Algorithms × tasks × seeds. docs/benchmarking.md is the manual.

Read tasks.toml, plan, worker, figures and tables in that order. `run_benchmark` in sweep.py joins them.
"""
