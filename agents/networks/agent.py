"""Networks as agents. Importing this loads no torch.

A network plays by one of two routes. The weights of a stock suit network, as a file or a snapshot holds
them, play as compiled code. A torch policy, which its owner may change at any time, plays by torch;
but a measurement takes a snapshot.
"""

import copy
import functools
import logging
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from scat_env import Rules, ViewBatch
from scat_env.arrays import Array
from scat_env.contracts import SEAT_COPY, Promise
from scat_env.envs.spaces import recorded_rules
from scat_env.observation import Memory
from scat_env.surface import THROWING, CompiledPolicy, structs_of

from ..base import LogitsAgent, Mixture, Stateful, Tempered
from ..scripted import RandomAgent
from .compiled.network import NO_ACTION, CompiledNetwork, SuitWeights, compile_network
from .features import READABLE_LAYOUTS
from .inputs import Inputs, trial_views
from .weights import MixedWeights, Suits, Weights

_OVERRIDABLE = frozenset(("logits", "act_batch", "action_probabilities_batch", "check_rules"))
_COMPILED_FROM = _OVERRIDABLE | {"_policy", "_temperature", "inputs"}
_ROUNDING = 1e-4
_log = logging.getLogger(__name__)


class StoredNetwork:
    """A suit network's `weights`, which never change, and a function that builds a torch policy of them."""

    def __init__(self, weights: SuitWeights, build: Callable[[], Any]) -> None:
        self.weights, self._build = weights, build

    def new_policy(self) -> Any:
        return self._build()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class PolicyPlayer(Tempered):
    """What every agent made from an SB3 policy, or from a `StoredNetwork`, knows of its training."""

    _policy: Any  # an SB3 policy, or a StoredNetwork

    def __init__(
        self, policy: Any, name: str, trained_rules: Rules | None = None, inputs: Inputs | None = None
    ) -> None:
        self.policy, self.name = policy, name
        if not (inputs and self._is_stored):
            from . import inference

            inference.require_finite_weights(self.policy, name)
            inputs = inputs or inference.inputs_of(self.policy, name)
        self.inputs = inputs
        if self._is_suit_network and not inputs.plain:
            raise ValueError(
                f"{name} is a suit network, which cannot read observations that VecNormalize has "
                "normalised, or stacked frames; train it on plain ones"
            )
        if self._is_suit_network and inputs.layout not in READABLE_LAYOUTS:
            raise ValueError(f"{name} is a suit network, which cannot read the layout {inputs.layout.id}")
        self.trained_rules = trained_rules or Rules(num_players=self.num_players, episode="hand")

    @property
    def policy(self) -> Any:
        """The SB3 policy. Whoever has it may change it, so from now on the agent plays by torch."""
        if self._is_stored:
            self._policy = self._policy.new_policy()
        return self._policy

    @policy.setter
    def policy(self, policy: Any) -> None:
        self._policy = policy

    @property
    def backend(self) -> str:
        """The route by which it plays: `"compiled"` or `"torch"`."""
        return "compiled" if self._is_stored else "torch"

    @property
    def num_players(self) -> int:
        return self.inputs.num_players

    @property
    def memory(self) -> Memory:
        return self.inputs.layout.memory

    @property
    def _is_stored(self) -> bool:
        return isinstance(self._policy, StoredNetwork)

    @property
    def _is_suit_network(self) -> bool:
        if self._is_stored:
            return True
        from .inference import SUIT_POLICIES

        return isinstance(self._policy, SUIT_POLICIES)

    def check_rules(self, rules: Rules) -> None:
        if rules.num_players != self.num_players and not self._is_suit_network:
            raise ValueError(
                f"{self.name} was trained with num_players={self.num_players} and its network cannot play "
                f'with num_players={rules.num_players}; only a "suits" network serves every table size'
            )

    def _by_torch(self, rows: Array, views: ViewBatch, state: Array | None = None) -> tuple[Array, Any]:
        """The logits of the 57 card actions for these rows of inputs, and a recurrent policy's next state."""
        from .inference import logits_of

        layout = self.inputs.layout
        masks = functools.partial(views.masks, layout.encoding)
        logits, state = logits_of(self.policy, rows, masks, state, self.inputs.masked, not self.temperature)
        return self._card_logits(logits, views, layout, self.inputs.masked), state

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        if SEAT_COPY in memo:
            memo[id(self._policy)], memo[id(self.inputs)] = self._policy, self.inputs
        elif not self._is_stored:
            from .serialization import copied

            copied(self._policy, memo)
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(vars(twin), memo))
        return twin

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if getattr(self._policy, "taken", False):  # an old pickle, whose stored weights may be out of date
            self._policy = vars(self._policy)["_policy"]


class NetworkAgent(PolicyPlayer, LogitsAgent):
    """Plays the policy's likeliest legal action; with a `temperature` above 0 it samples (1: as trained).

    `scat_agents.load(model)` makes one, and also finds the `inputs` that the model was trained on. It follows
    any change to its `policy`, and `copy.deepcopy` gives an agent with weights of its own.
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
        if not self._is_stored:
            from .inference import STOCK_POLICIES, is_recurrent

            if is_recurrent(self.policy) or self.inputs.frames > 1:
                raise ValueError(
                    f"{name} is recurrent or reads stacked frames; make its agent with scat_agents.load"
                )
            if type(self.policy) not in STOCK_POLICIES:  # it may keep state while it computes
                self.promises = Promise.PURE

    def logits(self, views: ViewBatch) -> Array:
        self.check_rules(views.rules)
        if network := self.compiled_network():
            return network.judge(self.inputs.frame(views)).logits
        return self._by_torch(self.inputs.frame(views), views)[0]

    def compiled_policy(self) -> CompiledPolicy | None:
        """None if it plays by torch, or if a subclass or a method set on it may choose differently."""
        network = self.compiled_network() if self._is_as_written else None
        return network.policy(self._temperature, bool(self.memory)) if network else None

    def act_batch(self, views: ViewBatch) -> Array:
        if (policy := self.compiled_policy()) and NO_ACTION not in (actions := policy.act(structs_of(views))):
            return actions
        return super().act_batch(views)

    # Named here, or `abilities` would take the methods above to outdate it.
    action_probabilities_batch = LogitsAgent.action_probabilities_batch

    def for_measuring(self) -> "NetworkAgent":
        """Return a compiled copy if it is a stock suit network that plays by torch, and else itself."""
        if self._is_stored or not self._is_as_written:
            return self
        twin = copy.copy(self)
        twin.policy = frozen(self._policy)
        if not twin._is_stored:
            return self
        views = trial_views(self.trained_rules)  # a hook on a layer would show here
        mine, its = (self._masked(agent.logits(views), views) for agent in (self, twin))
        mine, its = (logits - logits.max(axis=1, keepdims=True) for logits in (mine, its))
        return twin if np.allclose(mine, its, rtol=_ROUNDING, atol=_ROUNDING) else self

    @property
    def _is_as_written(self) -> bool:
        return type(self) is NetworkAgent and _OVERRIDABLE.isdisjoint(vars(self))

    @property
    def has_critic(self) -> bool:
        if self._is_stored:
            return not self._policy.weights.dueling
        from .inference import ACTOR_CRITICS

        return isinstance(self.policy, ACTOR_CRITICS)

    def values(self, views: ViewBatch) -> Array:
        """The critic's estimate of what each seat to move has yet to be paid."""
        self.check_rules(views.rules)
        if self.has_critic and (network := self.compiled_network()):
            values = network.judge(self.inputs.frame(views)).values
        else:
            from .inference import values_of

            values = values_of(self.policy, self.inputs.frame(views))
        if not np.isfinite(values).all():
            raise ValueError(f"{self.name} gave NaN or infinite values; its training may have diverged")
        return values

    @property
    def suit_weights(self) -> SuitWeights | None:
        """None if it plays by torch."""
        return self._policy.weights if self._is_stored else None

    def compiled_network(self) -> CompiledNetwork | None:
        """None if it plays by torch."""
        if self._is_stored and "_compiled" not in vars(self):  # of two threads, the first wins
            vars(self).setdefault("_compiled", compile_network(self._policy.weights))
        return vars(self).get("_compiled")

    def __setattr__(self, name: str, value: Any) -> None:
        """Tables that hold its compiled policy must not go on with an old temperature, say."""
        super().__setattr__(name, value)
        if name in _COMPILED_FROM and (compiled := vars(self).pop("_compiled", None)):
            compiled.withdraw()

    def __getstate__(self) -> dict[str, Any]:
        """Without the compiled network, whose policies hold addresses."""
        return {name: value for name, value in vars(self).items() if name != "_compiled"}


class StatefulPlayer(PolicyPlayer, Stateful):
    """A network that remembers. A seat's state is an array, or None for a blank one."""

    def initial_state(self, rng: np.random.Generator) -> Array | None:
        return None

    def _carried(self, views: ViewBatch, states: list[Array | None], shape: tuple[int, ...]) -> Array:
        """The states in one array. One that was not trained on series starts each hand from a blank one."""
        self.check_rules(views.rules)
        if views.rules.episode == "series" and not self._knows_series:
            public = structs_of(views)["public"]
            own = public["seats"][np.arange(len(views)), views.seats]
            first = (
                public["phase"] == THROWING if views.rules.throw_down else own["draws"] + own["takes"] == 0
            )
            states = [None if blank else state for blank, state in zip(first.tolist(), states, strict=True)]
        zeros = np.zeros(shape, np.float32)
        return np.stack([zeros if state is None else state for state in states])

    @property
    def _knows_series(self) -> bool:
        games = self.trained_rules, recorded_rules(self.policy.action_space)
        return self.memory == "last-hand" or any(game and game.episode == "series" for game in games)


class RecurrentAgent(StatefulPlayer):
    """Plays a recurrent policy. A state is an array of [hidden or cell, layer, unit]."""

    def act_with_states(self, views: ViewBatch, states: list[Array | None]) -> tuple[Array, Sequence[Array]]:
        layers, _, units = self.policy.lstm_hidden_state_shape
        before = np.moveaxis(self._carried(views, states, (2, layers, units)), 0, 2).copy()
        logits, after = self._by_torch(self.inputs.frame(views), views, before)
        # Copies, as a slice would keep the whole batch alive.
        return self._actions(logits, views), [after[:, :, row].copy() for row in range(len(views))]


class StackedAgent(StatefulPlayer):
    """Plays a policy trained under `VecFrameStack`. A seat's state is the frames that it was last shown."""

    def act_with_states(self, views: ViewBatch, states: list[Array | None]) -> tuple[Array, Sequence[Array]]:
        before = self._carried(views, states, (self.inputs.size,))
        frames = np.hstack([before[:, self.inputs.frame_size :], self.inputs.frame(views)])
        logits, _ = self._by_torch(self.inputs.stacked(frames), views)
        return self._actions(logits, views), [row.copy() for row in frames]


def agent_for(
    policy: Any,
    name: str,
    trained_rules: Rules | None = None,
    inputs: Inputs | None = None,
    masked: bool | None = None,
) -> NetworkAgent | StatefulPlayer:
    """The kind of agent that suits an SB3 policy or a `StoredNetwork`.

    Without `inputs` it is shown the plain observations that its spaces describe, and `masked` says whether it
    was trained with the action mask. By default only the policies of MaskablePPO are taken to have been.
    """
    kind: Any = NetworkAgent
    if not (inputs and isinstance(policy, StoredNetwork)):
        from .inference import inputs_of, is_recurrent

        built = policy.new_policy() if isinstance(policy, StoredNetwork) else policy
        inputs = inputs or inputs_of(built, name, masked=masked)
        if is_recurrent(built) and inputs.frames > 1:
            raise ValueError(
                f"{name} is recurrent and was also trained on stacked frames, which is not supported"
            )
        if is_recurrent(built) or inputs.frames > 1:
            kind = RecurrentAgent if is_recurrent(built) else StackedAgent
    agent = kind(policy, name, trained_rules=trained_rules, inputs=inputs)
    _log.info("%s plays by the %s route", name, agent.backend)
    return agent


def frozen(policy: Any) -> Any:
    """A copy of a stock suit policy's weights as they are now, to play compiled; any other policy itself."""
    from .policy import suit_parameters
    from .q_policy import SuitQPolicy
    from .serialization import copied

    parameters = suit_parameters(policy)
    if parameters is None:
        return policy
    arrays = {name: each.detach().numpy().copy() for name, each in parameters.items()}
    weights = SuitWeights(arrays, isinstance(policy, SuitQPolicy))
    sound = weights.packing and all(np.isfinite(array).all() for array in arrays.values())
    return StoredNetwork(weights, functools.partial(copied, copied(policy))) if sound else policy


def agent_from_weights(
    weights: Weights | MixedWeights, name: str, build: Callable[[], Any] | None = None
) -> NetworkAgent | StatefulPlayer | Mixture:
    """The agent that plays these weights. `build` may give a suit network's torch policy, if asked for."""
    if isinstance(weights, MixedWeights):
        members = [agent_from_weights(each, name) if each else RandomAgent() for each in weights.members]
        return Mixture(members, weights.shares, name)
    build, network = build or functools.partial(_policy_from, weights), weights.network
    suits = (
        SuitWeights(network.own_arrays(weights.arrays), network.dueling)
        if isinstance(network, Suits)
        else None
    )
    policy = StoredNetwork(suits, build) if suits and suits.packing else build()
    agent = agent_for(policy, name, weights.rules, weights.inputs)
    agent.temperature = weights.temperature
    return agent


def _policy_from(weights: Weights) -> Any:
    from .serialization import policy_from_weights

    return policy_from_weights(weights)


def policy_in(content: bytes, name: str) -> Any:
    """The torch policy in the bytes of an SB3 zip."""
    from .files import ModelFile
    from .serialization import read_model

    return read_model(ModelFile(name, content))[0]
