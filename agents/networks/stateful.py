"""Networks that keep a state for each table and seat."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from scat_env import Rules, View, ViewBatch
from scat_env.arrays import Array
from scat_env.surface import THROWING, structs_of

from .inputs import Inputs
from .player import PolicyPlayer
from .reading import as_tensor, chooses_for_itself, logits_of, predicted_logits, with_own_choices
from .recurrent_policy import MaskedLstmPolicy


class StatefulPlayer(PolicyPlayer):
    """Tables keep its states. Asked through `act`, it keeps one itself, and a copy has its own."""

    _state: Array | None = None

    def reset(self, rng: np.random.Generator) -> None:
        self._state = None

    def act(self, view: View) -> int:
        if not view.legal_actions:
            raise ValueError(f"seat {view.seat} is not to move, so it has no action to choose")
        actions, (self._state,) = self.act_with_states(ViewBatch.of([view]), [self._state])
        return int(actions[0])

    def initial_state(self, rng: np.random.Generator) -> Array | None:
        return None

    def act_with_states(self, views: ViewBatch, states: list[Array | None]) -> tuple[Array, Sequence[Array]]:
        raise NotImplementedError

    def _carried(self, views: ViewBatch, states: list[Array | None]) -> list[Array | None]:
        """One that was not trained on series plays each hand of one from a blank state."""
        knows_series = self.trained_rules.episode == "series" or self.inputs.layout.past
        if knows_series or views.rules.episode != "series":
            return states
        public = structs_of(views)["public"]
        own = public["seats"][np.arange(len(views)), views.seats]
        first = public["phase"] == THROWING if views.rules.throw_down else own["draws"] + own["takes"] == 0
        return [None if blank else state for blank, state in zip(first.tolist(), states, strict=True)]


class RecurrentAgent(StatefulPlayer):
    """Plays a recurrent policy. A state is an array of [hidden or cell, layer, unit]."""

    def __init__(
        self, policy: Any, name: str, trained_rules: Rules | None = None, inputs: Inputs | None = None
    ) -> None:
        super().__init__(policy, name, trained_rules, inputs)
        self._chooses = chooses_for_itself(policy)
        if self.inputs.frames > 1:
            raise ValueError(
                f"{name} is recurrent and was also trained on stacked frames, which is not supported"
            )

    def act_with_states(self, views: ViewBatch, states: list[Array | None]) -> tuple[Array, Sequence[Array]]:
        self.check_rules(views.rules)
        layers, _, units = self.policy.lstm_hidden_state_shape
        blank, device = np.zeros((2, layers, units), np.float32), self.policy.device
        before = np.stack(
            [blank if state is None else state for state in self._carried(views, states)], axis=2
        )
        observations = self.inputs.frame(views)
        with torch.inference_mode():
            state = tuple(as_tensor(self.policy, before))
            inputs = as_tensor(self.policy, observations), state, torch.zeros(len(views), device=device)
            if type(self.policy).get_distribution is MaskedLstmPolicy.get_distribution:
                logits, _, state = self.policy.lstm_actor(*inputs)  # spares a distribution object
            else:
                distribution, state = self.policy.get_distribution(*inputs)
                logits = distribution.distribution.logits
            after = torch.stack(state).cpu().numpy()
        logits = logits.cpu().numpy()
        if self._chooses and self.temperature == 0:
            masks = views.masks()
            predicted = predicted_logits(self.policy, observations, masks, tuple(before))
            logits = with_own_choices(logits, predicted, masks)
        # Copies, as a slice would keep the whole batch alive.
        return self._actions(logits, views), [after[:, :, row].copy() for row in range(len(views))]


class StackedAgent(StatefulPlayer):
    """Plays a policy trained under `VecFrameStack`. A seat's state is the frames that it was last shown."""

    def act_with_states(self, views: ViewBatch, states: list[Array | None]) -> tuple[Array, Sequence[Array]]:
        self.check_rules(views.rules)
        blank = np.zeros(self.inputs.size, np.float32)
        before = np.stack([blank if state is None else state for state in self._carried(views, states)])
        frames = np.hstack([before[:, self.inputs.frame_size :], self.inputs.frame(views)])
        logits = logits_of(self.policy, self.name, self.inputs.stacked(frames), views, self.temperature == 0)
        return self._actions(logits, views), [row.copy() for row in frames]
