"""Game records, one JSON object to a line. docs/records.md defines the format."""

from .decisions import decisions
from .files import read_records
from .model import Record
from .trajectories import Trajectory, trajectory

__all__ = ["Record", "Trajectory", "decisions", "read_records", "trajectory"]
