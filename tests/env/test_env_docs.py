"""docs/rules.md and docs/environment.md agree with the product."""

import ast
import dataclasses
import re

import pytest
from observation_table import GENERATED, PAGE, SERIES_PAGE, generated_text, past_text

from scat_env import Rules, View, observation_layout

ENVIRONMENT = PAGE.read_text(encoding="utf-8")
RULES = PAGE.with_name("rules.md").read_text(encoding="utf-8")


def test_observation_table_is_up_to_date():
    assert GENERATED.findall(ENVIRONMENT) == [generated_text()], "run python tests/env/observation_table.py"
    assert GENERATED.findall(SERIES_PAGE.read_text(encoding="utf-8")) == [past_text()]


@pytest.mark.parametrize("memory", [True, False])
@pytest.mark.parametrize("players", [2, 9])
def test_documented_offsets_are_those_of_the_vector(players, memory):
    common, seat = GENERATED.search(ENVIRONMENT)[0].split("###")[1:]
    blocks = [("", common), *((f"seat_{place}.", seat) for place in range(players))]
    documented, end = {}, 0
    for prefix, table in blocks:
        start = end
        for offset, size, name, remembered in re.findall(r"\| (\d+) \| (\d+) \| `(\w+)`( †)?", table):
            if memory or not remembered:
                end = start + int(offset) + int(size)
                documented[prefix + name] = slice(start + int(offset), end)
    assert documented | {"action_mask": slice(end, end + 57)} == observation_layout(players, memory)


def test_every_rule_option_is_documented_with_its_default():
    documented = dict(re.findall(r"^\| `(\w+)` \| `([^`]+)` \|", RULES + ENVIRONMENT, re.MULTILINE))
    for field in dataclasses.fields(Rules):
        assert Rules(**{field.name: ast.literal_eval(documented[field.name])}) == Rules()


def test_every_field_of_a_view_is_documented():
    section = ENVIRONMENT.split("\n## Views")[1].split("\n## ")[0]
    assert all(f"`{name}`" in section for name, member in vars(View).items() if isinstance(member, property))


@pytest.mark.parametrize("page", [RULES, ENVIRONMENT], ids=["rules", "environment"])
def test_each_python_block_runs_by_itself(page):
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert blocks
    for block in blocks:
        exec(block, {"__name__": "example"})
