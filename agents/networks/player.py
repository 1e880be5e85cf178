"""What every agent made from an SB3 policy knows of the game that it was trained on."""

import copy
import math
from typing import Any

from gymnasium import spaces

from scat_env import NUM_ACTIONS, Rules
from scat_env.envs.spaces import recorded_layout
from scat_env.observation import Layout, Memory, memory_for

from ..logits import Tempered
from .features import READABLE_LAYOUTS
from .inputs import Inputs, inputs_of_size
from .stored import StoredNetwork


def inputs_of_policy(policy: Any, name: str, layout: Layout | None = None) -> Inputs:
    """The inputs that the policy's spaces show. `layout` is the one that its file records."""
    seen = policy.observation_space
    if not isinstance(seen, spaces.Box) or policy.action_space != spaces.Discrete(NUM_ACTIONS):
        raise ValueError(f"{name} was not trained on Scat: it maps {seen} to {policy.action_space}")
    try:
        return inputs_of_size(math.prod(seen.shape), layout or recorded_layout(seen))
    except ValueError as error:
        raise ValueError(f"{name} cannot be played: {error}") from None


class PolicyPlayer(Tempered):
    """Without `inputs`, the policy is shown the plain observations that its space describes.

    A StoredNetwork may stand in for the policy, so torch is loaded only where a real one is at hand.
    """

    def __init__(
        self, policy: Any, name: str, trained_rules: Rules | None = None, inputs: Inputs | None = None
    ) -> None:
        self.policy, self.name = policy, name
        self.inputs = inputs or inputs_of_policy(policy, name)
        if not isinstance(policy, StoredNetwork):
            from .reading import require_finite_weights

            require_finite_weights(policy, name)
        if self._is_suit_network and not self.inputs.plain:
            raise ValueError(
                f"{name} is a suit network, which cannot read observations that VecNormalize has "
                "normalised, or stacked frames; train it on plain ones"
            )
        if self._is_suit_network and self.inputs.layout not in READABLE_LAYOUTS:
            raise ValueError(
                f"{name} is a suit network, which cannot read the layout {self.inputs.layout.id}"
            )
        self.trained_rules = trained_rules or Rules(num_players=self.num_players, episode="hand")

    @property
    def policy(self) -> Any:
        """The SB3 policy. Any change to its weights is played at once."""
        return self._policy.take_policy() if isinstance(self._policy, StoredNetwork) else self._policy

    @policy.setter
    def policy(self, policy: Any) -> None:
        self._policy = policy

    @property
    def _is_suit_network(self) -> bool:
        if isinstance(self._policy, StoredNetwork):
            return True
        from .reading import SUIT_POLICIES

        return isinstance(self._policy, SUIT_POLICIES)

    @property
    def num_players(self) -> int:
        return self.inputs.num_players

    @property
    def memory(self) -> Memory:
        return memory_for(self.inputs.layout)

    def __deepcopy__(self, memo: dict[int, Any]) -> "PolicyPlayer":
        return copy.copy(self)  # weights are shared, and a state is never changed in place

    def check_rules(self, rules: Rules) -> None:
        if rules.num_players != self.num_players and not self._is_suit_network:
            raise ValueError(
                f"{self.name} was trained with num_players={self.num_players} and its network cannot play "
                f'with num_players={rules.num_players}; only a "suits" network serves every table size'
            )
