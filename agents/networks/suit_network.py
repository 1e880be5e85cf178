"""A network that treats all suits alike, and all rivals alike, so it serves any table size."""

import torch
from torch import Tensor, nn

from scat_env.cards import MAX_CHOICES, NUM_ACTIONS

from .compiled.packing import STAKES_WIDTH
from .features import Features, features_of
from .features.descriptors import RIVAL_SIZE, SUIT_SIZE
from .features.habits import HABITS_SIZE
from .features.position import CHOICE_SIZE, ILLEGAL_LOGIT, STAKES_SIZE, TABLE_SIZE, VARIANTS


def _layer(inputs: int, outputs: int, gain: float = 1.0, bias: bool = False) -> nn.Linear:
    """Each group of features holds a constant, which is a cheaper bias than torch's."""
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.orthogonal_(layer.weight, gain)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


class SuitNetwork(nn.Module):
    """Observations to masked logits and a value. `width` is the trunk's; the other layers scale with it.

    With `habits` it reads the last-hand layout, and at first plays as if it did not.
    The package `compiled` has the same passes, so a change here needs one there. A subclass runs in torch.
    """

    compiles = True  # declared by each class that the compiled passes follow, and not inherited
    latent_dim_pi = NUM_ACTIONS
    latent_dim_vf = 1

    def __init__(self, width: int = 128, depth: int = 1, habits: bool = False) -> None:
        super().__init__()
        narrow = width // 4
        self.suit = _layer(SUIT_SIZE, narrow)
        self.rival = _layer(RIVAL_SIZE, narrow)
        self.table = _layer(TABLE_SIZE, width)
        self.from_suits = _layer(narrow, width, gain=0.25)
        self.from_rivals = _layer(narrow, width, gain=0.5)
        self.deeper = nn.ModuleList(_layer(width, width, bias=True) for _ in range(depth))
        self.discard = _layer(CHOICE_SIZE, narrow)
        self.context = _layer(width, narrow, gain=0.5)
        self.discard_logit = _layer(narrow, 1, gain=0.01)
        self.moves_and_value = _layer(width, MAX_CHOICES + 1, gain=0.01)
        self.stakes = _layer(STAKES_SIZE, STAKES_WIDTH)
        self.stakes_value = _layer(STAKES_WIDTH, 2, gain=0.01)
        if habits:
            self.habits = _layer(HABITS_SIZE, width, gain=0.0)
        with torch.no_grad():
            self.table.weight[:, VARIANTS] = 0  # so that it plays on as usual under a rule it never met

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.judge(features_of(observations))

    def judge(self, features: Features) -> tuple[Tensor, Tensor]:
        trunk = self.table(features.table)
        trunk.addmm_(self.suit(features.suits).relu().sum(0), self.from_suits.weight.T)
        trunk.addmm_(self.rival(features.rivals).relu().sum(0), self.from_rivals.weight.T)
        if hasattr(self, "habits"):
            trunk.addmm_(features.habits, self.habits.weight.T)
        trunk.relu_()
        for layer in self.deeper:
            trunk = trunk + layer(trunk).relu_()

        moves, hand_value = self.moves_and_value(trunk).split(MAX_CHOICES, dim=1)
        # Where the choices are moves, this adds the same to each, and so changes nothing.
        discards = self.discard_logit((self.discard(features.discards) + self.context(trunk)).relu_())
        choices = torch.addcmul(features.priors + discards.squeeze(-1), features.moving, moves.T)
        logits = choices.new_full((len(trunk), NUM_ACTIONS + 1), ILLEGAL_LOGIT)
        logits.scatter_(1, features.actions.T, choices.T)

        # The lives on the table set what a seat stands to get, and how much this hand can change it.
        standing, log_stake = self.stakes_value(self.stakes(features.stakes).relu_()).split(1, dim=1)
        return logits[:, :NUM_ACTIONS], torch.addcmul(standing, log_stake.exp(), hand_value)

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self(observations)[1]
