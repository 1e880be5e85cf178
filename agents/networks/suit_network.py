"""A network that treats all suits alike, and all rivals alike, so it serves any table size."""

import torch
from torch import Tensor, nn

from scat_env.cards import NUM_ACTIONS, NUM_CARDS, NUM_RANKS, NUM_SUITS, RANK_POINTS
from scat_env.observation import LIFE_STEPS, SEAT_PIECES, block_slices
from scat_env.rules import MAX_SCORE

from .inputs import Inputs, regrouper

NUM_MOVES = NUM_ACTIONS - NUM_CARDS
ILLEGAL_LOGIT = -1e8
_PLAYS_NEXT = block_slices(SEAT_PIECES)["plays_next"]
_POOLED_RIVALS = 3  # the next seat, the mean and the maximum
_STAKES_WIDTH = 32
_TYPICAL_RIVALS = 4


def _layer(inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class SuitNetwork(nn.Module):
    """Observations to masked logits and a value. `width` is the trunk's; the other layers scale with it."""

    latent_dim_pi = NUM_ACTIONS
    latent_dim_vf = 1

    def __init__(self, observation_size: int, width: int = 128, depth: int = 1) -> None:
        super().__init__()
        shapes = regrouper(observation_size, torch.device("cpu")).shapes
        table, stakes, suit, rival, rival_suit = (shape[-1] for shape in shapes)
        suit_width, rival_width, tell_width = width // 2, width // 4, width // 8
        # A "tell" is what one rival's play says of one suit.
        self.tell = _layer(rival_suit + rival, tell_width)
        self.rival = _layer(tell_width + rival, rival_width)
        self.suit = _layer(suit + 1 + 2 * tell_width, suit_width)
        self.trunk = _layer(table + 1 + suit_width + _POOLED_RIVALS * rival_width, width)
        self.deeper = nn.ModuleList(_layer(width, width) for _ in range(depth))
        self.suit_in_context = _layer(suit_width, rival_width)
        self.context = _layer(width, rival_width)
        self.discards = _layer(rival_width, NUM_RANKS + 3, gain=0.01)
        self.moves = _layer(width, NUM_MOVES, gain=0.01)
        self.hand_value = _layer(width, 1, gain=0.1)
        self.stakes = _layer(stakes + LIFE_STEPS, _STAKES_WIDTH)
        self.stakes_value = _layer(_STAKES_WIDTH, 2, gain=0.01)
        points = torch.tensor(RANK_POINTS, dtype=torch.float32)
        by_rank = torch.cat(
            [torch.eye(NUM_RANKS), torch.ones(1, NUM_RANKS), (points[None] - points.mean()) / 3]
        )
        self.by_rank: Tensor
        self.register_buffer("by_rank", by_rank, persistent=False)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        regroup = regrouper(observations.shape[1], observations.device)
        inputs = regroup(observations)

        def piece(name: str) -> Tensor:
            return observations[:, regroup.layout[name]]

        tells, rivals = self._read_rivals(inputs)
        top_points = (piece("top_suit") * piece("top_points"))[..., None]
        suits = self.suit(torch.cat([inputs.suits, 2 * top_points, *tells], -1)).relu_()
        gain = ((piece("score_with_top") - piece("score")) * (MAX_SCORE / 4)).clamp(min=-1)
        trunk = self.trunk(torch.cat([inputs.table, gain, suits.sum(1) * 0.5, *rivals], -1)).relu_()
        for layer in self.deeper:
            trunk = trunk + layer(trunk).relu_()
        discards = self._discard_logits(suits, trunk, piece("score_without") - piece("score"))
        logits = torch.cat([discards, self.moves(trunk)], -1)
        return logits.add(1 - piece("action_mask"), alpha=ILLEGAL_LOGIT), self._value(inputs, trunk)

    def _read_rivals(self, inputs: Inputs) -> tuple[list[Tensor], list[Tensor]]:
        """What the rivals' play says of each suit, and of their hands, pooled over those still in."""
        by_suit = inputs.rivals[:, :, None].expand(-1, -1, NUM_SUITS, -1)
        tells = self.tell(torch.cat([inputs.rival_suits, by_suit], -1)).relu_()
        rivals = self.rival(torch.cat([tells.sum(2) * 0.5, inputs.rivals], -1)).relu_()
        if rivals.shape[1] == 1:  # every pool of one rival is that rival
            return [tells.squeeze(1)] * 2, [rivals.squeeze(1)] * _POOLED_RIVALS
        still_in = inputs.rivals[..., :1]
        shares = still_in / still_in.sum(1, keepdim=True).clamp(min=1)
        weights = torch.cat([inputs.rivals[..., _PLAYS_NEXT], shares], -1).transpose(1, 2)
        pooled_tells = (weights @ tells.flatten(2)).unflatten(2, (NUM_SUITS, -1))
        return list(pooled_tells.unbind(1)), [
            (weights @ rivals).flatten(1),
            (rivals * still_in).max(1).values,
        ]

    def _discard_logits(self, suits: Tensor, trunk: Tensor, score_change: Tensor) -> Tensor:
        """A preference among each suit's ranks, plus a learned price on the points that a discard costs."""
        hidden = (self.suit_in_context(suits) + self.context(trunk)[:, None]).relu_()
        preference, price = self.discards(hidden).split([len(self.by_rank), 1], -1)
        points_lost = score_change.unflatten(1, (NUM_SUITS, NUM_RANKS)) * MAX_SCORE
        return torch.addcmul(preference @ self.by_rank, 0.5 + 0.25 * price, points_lost).flatten(1)

    def _value(self, inputs: Inputs, trunk: Tensor) -> Tensor:
        """The lives on the table set what a seat stands to get, and how much this hand can change it."""
        rivals_lives = inputs.rivals[..., :LIFE_STEPS].sum(1) / _TYPICAL_RIVALS
        hidden = self.stakes(torch.cat([inputs.stakes, rivals_lives], -1)).relu_()
        standing, log_stake = self.stakes_value(hidden).split(1, -1)
        return torch.addcmul(standing, log_stake.exp(), self.hand_value(trunk))

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self(observations)[1]
