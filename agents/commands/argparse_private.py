"""Every use of argparse's private names. A test says so plainly when Python changes one."""

import argparse
from typing import Any

from scat_env.checks import unknown


class SuggestingParser(argparse.ArgumentParser):
    """Answers a wrong choice with the nearest valid one."""

    def option_names(self) -> list[str]:
        return list(self._option_string_actions)

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            name = action.option_strings[-1].lstrip("-") if action.option_strings else action.dest
            self.error(unknown(name, value, action.choices))
