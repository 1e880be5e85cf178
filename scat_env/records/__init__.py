"""Game records, one JSON object to a line. docs/playing.md defines the format."""

from .files import read_records
from .record import Record
from .replay import Trajectory, decisions, trajectory

__all__ = ["Record", "Trajectory", "decisions", "read_records", "trajectory"]
