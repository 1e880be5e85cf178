"""The `search` agent: it improves on its prior by playing each move out, in deals drawn from its belief."""

from typing import Any

import numpy as np

from scat_env import Rules, ViewBatch
from scat_env.arrays import Array
from scat_env.checks import one_of, real_number, whole_number
from scat_env.contracts import Promise, abilities

from ..base import Agent, UnknownProbabilities
from ..beliefs.action_values import MAX_BUDGET
from ..beliefs.filter import RivalModel
from .local_response import FEWEST_ROLLOUTS, LocalResponse

_DAMPING, _MOST_DAMPING = 0.005, 1e9
_LEAST_CHANCE = 1e-3  # a move that a mixing prior plays more rarely is not tried


class SearchAgent(Agent):
    """Takes one step of policy improvement from its prior, against rivals that it assumes play like that.

    Args:
        prior: An agent or a spec, whose probabilities follow from its view. It plays the rollouts.
        budget: The most rollouts for each candidate move.
        method: With `"beliefs"`, the policy is `prior * exp(value / damping)`. `"overrule"` has no damping:
            it plays the best move wherever that leads the prior's by more than the rollouts' noise.
        damping: In lives (default 0.005). A larger one stays closer to the prior.
    """

    name = "search"
    promises = Promise.NOTHING  # as much as its prior

    def __init__(
        self,
        prior: Any = "grandmaster",
        budget: int = 2_000,
        method: str = "beliefs",
        damping: float | None = None,
    ) -> None:
        self.budget = whole_number("budget", budget, FEWEST_ROLLOUTS, MAX_BUDGET)
        self.method = one_of("method", method, ("beliefs", "overrule"))
        if damping is None:
            damping = _DAMPING if self.method == "beliefs" else 0.0
        elif self.method != "beliefs":
            raise ValueError("damping is only for method=beliefs")
        model, damping = RivalModel(prior), real_number("damping", damping, 0, _MOST_DAMPING)
        self.prior = model.agent
        self.response = LocalResponse(model, model, self.budget, damping, _LEAST_CHANCE)
        self.promises = abilities(self.prior).promises & Promise.THREAD_SAFE

    @property
    def made_of(self) -> list[Any]:
        return [self.prior]

    def check_rules(self, rules: Rules) -> None:
        self.response.prior.player(rules)  # refuses a prior whose play cannot be known

    def action_probabilities_batch(self, views: ViewBatch) -> Array:
        raise UnknownProbabilities("search draws its own samples, so its action probabilities are not known")

    def act_batch(self, views: ViewBatch) -> Array:
        rngs = map(np.random.default_rng, views.chances.copy().view(np.uint64))
        return np.array(list(map(self.response.choose, views, rngs)), np.int64)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "improver" in state:  # as earlier releases stored it
            improver = state.pop("improver")
            settings = state["prior"], state["budget"], state["method"], improver and improver.damping
            state["response"] = SearchAgent(*settings).response
        vars(self).update(state)
