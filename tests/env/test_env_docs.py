"""docs/rules.md and docs/environment.md agree with the product."""

import ast
import dataclasses
import re

import pytest
from observation_table import DOCS, GENERATED, generated

from scat_env import Rules, View, observation_layout

ENVIRONMENT, RULES = ((DOCS / name).read_text(encoding="utf-8") for name in ("environment.md", "rules.md"))


def test_the_generated_tables_are_up_to_date():
    assert GENERATED.findall(ENVIRONMENT) == generated(), "run python tests/env/observation_table.py"


@pytest.mark.parametrize("memory", [True, False])
@pytest.mark.parametrize(("part", "encoding", "actions"), [(0, "sorted", 9), (1, "cards", 57)])
def test_the_documented_pieces_add_up_to_the_vector(part, encoding, actions, memory):
    common, seat = GENERATED.findall(ENVIRONMENT)[part].split("each seat's block")
    documented, end = {}, 0
    for prefix, table in [("", common), *((f"seat_{place}.", seat) for place in range(3))]:
        for name, size, remembered in re.findall(r"^\| `(\w+)`(?: ×(\d+))?(†)?", table, re.MULTILINE):
            if memory or not remembered:
                documented[prefix + name] = slice(end, end := end + int(size or 1))
    assert documented | {"action_mask": slice(end, end + actions)} == observation_layout(3, memory, encoding)


def test_every_rule_option_is_documented_with_its_default():
    documented = dict(re.findall(r"^\| `(\w+)` \| `([^`]+)` \|", RULES, re.MULTILINE))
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
