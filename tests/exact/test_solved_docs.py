"""docs/exploitability.md agrees with the product."""

import re
from pathlib import Path

import pytest

from scat_agents.exact import exploitability
from scat_agents.exact.nash import PACKAGED, packaged_solution

PAGE = (Path(__file__).parents[2] / "docs" / "exploitability.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("game", PACKAGED)
def test_the_values_are_those_of_the_packaged_solutions(game):
    solution = packaged_solution(game)
    low, high = solution.bounds
    assert f"| {solution.value:+.5f} | {low:+.5f} to {high:+.5f} | {solution.exploitability:.6f} |" in PAGE


@pytest.mark.parametrize("agent", ["random", "greedy", "expert"])
def test_the_exploitabilities_are_up_to_date(agent):
    (documented,) = re.findall(rf"\| `{agent}` \| ([\d.]+) \|", PAGE)
    assert exploitability(agent, "tiny") == pytest.approx(float(documented), abs=1e-4)
