"""What a training run is asked to do: a learner's settings, and the run's own. See docs/training.md."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from ..evaluation.results import MAX_GAMES
from ..learners.settings import Count, LearnerConfig, Positive, Section, as_list
from ..utils.files import require_format

CONFIG_FORMAT = 1

Games = Annotated[Count, Field(le=MAX_GAMES)]
Names = Annotated[list[str], BeforeValidator(as_list), Field(min_length=1)]


class EvaluationConfig(Section):
    against: Names = Field(default=["greedy", "expert"])
    every: Count = 500_000
    games: Games = 4_000
    final_against: Names = Field(default=["random", "greedy", "expert"])
    final_games: Games = 100_000
    exploitability: bool = False


class _Versioned(Section):
    """A class of its own, so that `format` comes first in a file."""

    format: int = CONFIG_FORMAT


class Config(LearnerConfig, _Versioned):
    checkpoint_seconds: Positive = 20
    evaluation: EvaluationConfig = EvaluationConfig()

    @model_validator(mode="before")
    @classmethod
    def _refuse_other_formats(cls, given: Any) -> Any:
        require_format("the config", given.get("format", CONFIG_FORMAT), CONFIG_FORMAT)
        return given

    @model_validator(mode="after")
    def _evaluate_fewer_series(self) -> "Config":
        """Unless they are set, the evaluations of a series have as many hands as those of single hands."""
        if hands := self.all_rules[0].hands:
            unset = {"games", "final_games"} - self.evaluation.model_fields_set
            fewer = {name: -(-getattr(self.evaluation, name) // hands) for name in unset}
            vars(self)["evaluation"] = self.evaluation.model_copy(update=fewer)
        return self
