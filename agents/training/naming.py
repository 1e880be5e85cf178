"""What a command line may name an algorithm by: a config, or `file.py:member`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .config import Config
from .config_file import find_config, read_config

_OWN_ALGORITHM = Path(__file__).with_name("own_algorithm.toml")
# What a packaged config held before it was retuned, so that a run of that time still resumes by its name.
_EARLIER_SETTINGS = {
    "default": {"ppo.learning_rate": [0.004, 0.0], "ppo.ent_coef": [0.02, 0.0]},
    "exploiter": {"ppo.ent_coef": [0.02, 0.0]},
}


@dataclass(frozen=True)
class Source:
    name: str  # the config's file name, or the member's own
    file: Path
    member: str | None = None  # the whole spec, if no config was named

    @classmethod
    def of(cls, spec: str) -> "Source":
        """Raises ValueError if the spec names nothing."""
        module, _, member = spec.strip().rpartition(":")
        if module and member.isidentifier() and not os.path.isfile(spec):
            return cls(member, _OWN_ALGORITHM, spec.strip())
        if spec.lower().endswith(".py"):
            raise ValueError(f"name the function or the class too, as in {spec}:train")
        file = find_config(spec)
        return cls(file.stem, file)

    def __str__(self) -> str:
        return self.member or str(self.file)

    def read(self, overrides: Mapping[str, Any] | None = None) -> Config:
        named = {"algorithm": self.member} if self.member else {}
        try:
            return read_config(self.file, named | dict(overrides or {}))
        except ValueError as error:
            raise ValueError(str(error).replace(str(self.file), str(self), 1)) from None

    def read_as_started(self, started: Config, overrides: Mapping[str, Any]) -> Config:
        """As `read`, with the seed of a run that has been started, and with the tuning of its time."""
        given = {"seed": started.seed, **overrides}
        if self.name in _EARLIER_SETTINGS and self.file == find_config(self.name):
            earlier = self.read(_EARLIER_SETTINGS[self.name] | given)
            if earlier.ppo == started.ppo:
                return earlier
        return self.read(given)
