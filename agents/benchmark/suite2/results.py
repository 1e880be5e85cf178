"""Result files: a sweep's report.json, and the published runs. Each is checked as it is read."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from scat_env.checks import unknown

from ...reports.text import printable
from ...utils.files import require_format, write_atomically
from ...utils.jobs import JsonObject
from .tasks import ADAPTATION, SUITE, TASKS

RESULTS_FORMAT = 1
REPORT_FILE = "report.json"
PUBLISHED_FILE = Path(__file__).with_name("published.json")
_LARGEST = 64_000_000  # bytes
_DIGITS = 6  # of a published figure

Whole = Annotated[int, Field(ge=0, lt=2**63)]
Figure = Annotated[float, Field(ge=-100, le=100)]  # far beyond any reward


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)


class _Point(_Strict):
    steps: Whole
    value: Figure


class _Run(_Strict):
    algorithm: Annotated[str, Field(min_length=1)]
    network_class: Literal["plain", "open"] = Field(alias="class")
    task: str
    seed: Whole
    budget: Annotated[Whole, Field(ge=1)]
    steps: Whole
    value: Figure
    against: dict[str, Figure]
    curve: Annotated[list[_Point], Field(min_length=1)]
    cpu_seconds: float
    trials: Whole | None = None
    weights: str | None = None
    sha256: str | None = None

    @field_validator("algorithm")
    @classmethod
    def _as_text(cls, name: str) -> str:
        return printable(name)

    @model_validator(mode="after")
    def _check_task(self) -> "_Run":
        if self.task not in TASKS:
            raise ValueError(unknown("task", self.task, TASKS))
        if self.against.keys() != set(TASKS[self.task].rivals):
            raise ValueError(f"its rivals are not those of {self.task}")
        return self


class _Results(_Strict):
    runs: list[_Run]
    baselines: list[_Run] = []


def run_key(run: JsonObject) -> tuple[int, str, str, str, int]:
    return run["budget"], run["task"], run["class"], run["algorithm"], run["seed"]


def run_title(run: JsonObject) -> str:
    return f"{run['algorithm']} on {run['task']} with seed {run['seed']}"


def results_file(path: Path) -> Path:
    return path / REPORT_FILE if path.is_dir() else path


def read_results(path: Path) -> JsonObject:
    """A result file, or a sweep's folder. Raises ValueError unless it holds sound `runs` of this suite."""
    file = results_file(path)
    if not file.is_file():
        raise ValueError(f"there is no result file at {file}")
    if file.stat().st_size > _LARGEST:
        raise ValueError(f"{file} is too large to be a result file")
    try:
        stored = json.loads(file.read_bytes())
        version, suite = stored["format"], stored["suite"]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise ValueError(f"{file} is damaged, or is no report of `scat benchmark`") from None
    if suite != SUITE:
        raise ValueError(f"{file} has results of suite {suite!r}, and not of suite {SUITE}")
    if stored.get("track") == ADAPTATION:
        raise ValueError(
            f"{file} is of the adaptation track, which has no scoreboard; to check a run, give its "
            f"weights to scat benchmark --suite 2 --track {ADAPTATION} --agents"
        )
    require_format(file, version, RESULTS_FORMAT)
    try:
        checked = _Results.model_validate(stored).model_dump(by_alias=True)
    except ValidationError as error:
        problem = error.errors()[0]
        raise ValueError(f"{file}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None
    if any(len(set(map(run_key, runs))) < len(runs) for runs in checked.values()):
        raise ValueError(f"{file} lists a run twice")
    return stored | checked


def merged(runs: Iterable[JsonObject]) -> list[JsonObject]:
    """Each run once. Raises ValueError if two results claim to be of one run."""
    kept: dict[object, JsonObject] = {}
    for run in runs:
        if _rounded(kept.setdefault(run_key(run), run)["value"]) != _rounded(run["value"]):
            raise ValueError(f"there are two different results for {run_title(run)}; rename one algorithm")
    return list(kept.values())


def published_runs() -> list[JsonObject]:
    return read_results(PUBLISHED_FILE)["runs"]


def publish(runs: list[JsonObject], replace: bool = False) -> None:
    """Add to the published runs. With `replace`, these take the place of all earlier seeds of their kind."""
    renewed = {run_key(run)[:-1] for run in runs} if replace else set()
    earlier = [run for run in published_runs() if run_key(run)[:-1] not in renewed]
    lines = ",\n".join(map(_published_line, sorted(merged([*earlier, *runs]), key=run_key)))
    write_atomically(PUBLISHED_FILE, f'{{"format":{RESULTS_FORMAT},"suite":{SUITE},"runs":[\n{lines}\n]}}\n')


def _published_line(run: JsonObject) -> str:
    figures = json.dumps({name: value for name, value in run.items() if name not in ("weights", "sha256")})
    return json.dumps(json.loads(figures, parse_float=_rounded), separators=(",", ":"))


def _rounded(figure: float | str) -> float:
    return float(f"{float(figure):.{_DIGITS}g}")
