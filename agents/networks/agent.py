"""An SB3 policy as an agent. Importing this loads no torch, and a stored suit network plays without it."""

from typing import Any

import numpy as np

from scat_env import Rules, ViewBatch
from scat_env.arrays import Array
from scat_env.contracts import Promise
from scat_env.surface import CompiledPolicy, structs_of

from ..logits import LogitsAgent
from .compiled.network import CompiledNetwork, compile_network
from .compiled.playing import NO_ACTION
from .inputs import Inputs
from .player import PolicyPlayer
from .stored import StoredNetwork

_OVERRIDABLE = frozenset(("logits", "act_batch", "action_probabilities_batch", "check_rules"))
_NO_BEARING_ON_PLAY = ("name", "trained_rules", "_rng")


class NetworkAgent(PolicyPlayer, LogitsAgent):
    """Plays the policy's likeliest legal action; with a `temperature` above 0 it samples (1: as trained).

    `scat_agents.load(model)` makes one, and also finds the `inputs` that the model was trained on.
    """

    promises = Promise.THREAD_SAFE | Promise.PURE

    def __init__(
        self,
        policy: Any,
        name: str = "network",
        temperature: float = 0.0,
        trained_rules: Rules | None = None,
        inputs: Inputs | None = None,
    ) -> None:
        super().__init__(policy, name, trained_rules, inputs)
        self.temperature = temperature
        if isinstance(policy, StoredNetwork):
            return
        from .reading import STOCK_POLICIES, is_recurrent

        if is_recurrent(policy):
            raise ValueError(f"{name} is recurrent and keeps state; make its agent with scat_agents.load")
        if self.inputs.frames > 1:
            raise ValueError(f"{name} was trained on stacked frames; make its agent with scat_agents.load")
        if type(policy) not in STOCK_POLICIES:  # it may keep state while it computes
            self.promises = Promise.PURE

    def logits(self, views: ViewBatch) -> Array:
        self.check_rules(views.rules)
        if network := self.compiled_network():
            return network.judge(self.inputs.frame(views)).logits
        from .reading import logits_of

        return logits_of(self.policy, self.name, self.inputs.frame(views), views, self.temperature == 0)

    def compiled_policy(self) -> CompiledPolicy | None:
        """Only for stored weights, as tables keep what this returns."""
        return self._choice() if self._is_stored else None

    def act_batch(self, views: ViewBatch) -> Array:
        if (policy := self._choice()) and NO_ACTION not in (actions := policy.act(structs_of(views))):
            return actions
        return super().act_batch(views)

    # Named here, or `abilities` would take the methods above to outdate it.
    action_probabilities_batch = LogitsAgent.action_probabilities_batch

    @property
    def has_critic(self) -> bool:
        if self._is_stored:
            return not self._policy.weights.dueling
        from .reading import ACTOR_CRITICS

        return isinstance(self.policy, ACTOR_CRITICS)

    def values(self, views: ViewBatch) -> Array:
        """The critic's estimate of what each seat to move has yet to be paid."""
        self.check_rules(views.rules)
        if self.has_critic and (network := self.compiled_network()):
            values = network.judge(self.inputs.frame(views)).values
        else:
            from .reading import values_of

            values = values_of(self.policy, self.inputs.frame(views))
        if not np.isfinite(values).all():
            raise ValueError(f"{self.name} gave NaN or infinite values; its training may have diverged")
        return values

    @property
    def _is_stored(self) -> bool:
        return isinstance(self._policy, StoredNetwork) and not self._policy.taken

    def compiled_network(self) -> CompiledNetwork | None:
        """Live weights are packed afresh for each call, as nothing tells of a change to them."""
        if self._is_stored:
            if "_compiled" not in vars(self):
                vars(self).setdefault("_compiled", self._policy.compile())  # of two threads, the first wins
            return vars(self).get("_compiled")
        from .live import live_weights

        return compile_network(live_weights(self.policy))

    def _choice(self) -> CompiledPolicy | None:
        """None if a subclass, or a method set on this object, may choose differently."""
        as_written = type(self) is NetworkAgent and _OVERRIDABLE.isdisjoint(vars(self))
        network = self.compiled_network() if as_written else None
        return network.policy(self._temperature, bool(self.memory)) if network else None

    def __setattr__(self, name: str, value: Any) -> None:
        """Tables that hold its compiled policy must not go on with an old temperature, say."""
        super().__setattr__(name, value)
        if name not in _NO_BEARING_ON_PLAY and (compiled := vars(self).pop("_compiled", None)):
            compiled.withdraw()

    def __getstate__(self) -> dict[str, Any]:
        """Without the compiled network, whose policies hold addresses."""
        return {name: value for name, value in vars(self).items() if name != "_compiled"}


def agent_for(
    policy: Any, name: str, trained_rules: Rules | None = None, inputs: Inputs | None = None
) -> PolicyPlayer:
    """The kind of agent that suits this policy and its inputs."""
    if not isinstance(policy, StoredNetwork):
        from .reading import is_recurrent
        from .stateful import RecurrentAgent, StackedAgent

        if is_recurrent(policy):
            return RecurrentAgent(policy, name, trained_rules, inputs)
        if inputs and inputs.frames > 1:
            return StackedAgent(policy, name, trained_rules, inputs)
    return NetworkAgent(policy, name, trained_rules=trained_rules, inputs=inputs)
