"""What the track plays. It has its own version, which a change to anything here must raise."""

import functools
import json
from pathlib import Path

from scat_env import Rules

from ...utils.files import require_format
from ...utils.jobs import JsonObject
from ..suite2.tasks import ADAPTATION, Task

VERSION = 1
HANDS, EARLY_HANDS = 50, 10  # the early ones are for getting to know the rival
RULES = Rules(episode="series", hands=HANDS)
TASK = Task("series", ADAPTATION, RULES, ("population:train",), "last-hand")
SERIES, QUICK_SERIES = 400, 20  # against each member
TEST, NEW, TRAIN = "test", "new", "train"
UNSEEN = (TEST, NEW)
FIXED, TOLD = MARKS = ("best fixed network", "networks told their rival")
REFERENCES_FILE, REFERENCES_FORMAT = Path(__file__).with_name("references.json"), 1


@functools.cache
def references() -> JsonObject:
    """By name, the frozen figures of the marks and the baselines, from tools/measure_marks.py."""
    stored = json.loads(REFERENCES_FILE.read_bytes())
    require_format(REFERENCES_FILE, stored["format"], REFERENCES_FORMAT)
    return stored["references"]
