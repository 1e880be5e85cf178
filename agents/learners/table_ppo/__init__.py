"""PPO for batched tables and self-play. Importing this loads torch."""

from .learner import TablePPO
from .loss import Minibatch

__all__ = ["Minibatch", "TablePPO"]
