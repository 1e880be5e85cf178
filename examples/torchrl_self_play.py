"""TorchRL's PPO loss on the PettingZoo env, with one policy in every seat."""

import torch
from pytorch_self_play import PLAYERS, Network, train_and_measure
from tensordict.nn import TensorDictModule
from torch.distributions import Categorical
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper
from torchrl.modules import ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from scat_env import scat_v1

STEPS_PER_UPDATE, EPOCHS, BATCH_SIZE = 512, 4, 128
VECTOR = ("observation", "observation")


def train(network: Network, steps: int, seed: int) -> None:
    game = scat_v1.raw_env(num_players=PLAYERS, episode="hand")
    # One group holds all the seats. Its "mask" marks the seat to move, whose action alone is played.
    env = PettingZooWrapper(game, group_map={"seats": game.possible_agents}, use_mask=True, seed=seed)
    # These modules read one group's entries, so they serve the collector and the loss alike.
    logits = TensorDictModule(network, in_keys=[VECTOR], out_keys=["logits", "_"])
    actor = ProbabilisticActor(logits, in_keys="logits", distribution_class=Categorical, return_log_prob=True)
    critic = TensorDictModule(lambda vectors: network(vectors)[1][..., None], [VECTOR], ["state_value"])
    estimate_advantages = GAE(gamma=1.0, lmbda=0.9, value_network=critic, time_dim=0, deactivate_vmap=True)
    ppo_loss = ClipPPOLoss(actor, critic, entropy_coeff=0.02, normalize_advantage=True, functional=False)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.005)

    policy = TensorDictModule(actor, in_keys=["seats"], out_keys=["seats"])
    collector = Collector(
        env, policy, frames_per_batch=STEPS_PER_UPDATE, auto_register_policy_transforms=False
    )
    for _, rollout in zip(range(0, steps, STEPS_PER_UPDATE), collector, strict=False):
        seats = rollout["seats"].set("next", rollout["next", "seats"])
        # Every seat observes and is paid at every step, so a rival's move passes its reward back.
        with torch.no_grad():
            estimate_advantages(seats)
        moves = seats.exclude("next")[seats["mask"]]
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(moves)).split(BATCH_SIZE):
                losses = ppo_loss(moves[rows])
                optimizer.zero_grad()
                (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
                optimizer.step()
    collector.shutdown()


if __name__ == "__main__":
    train_and_measure(train, steps=12_000, pass_mark=-0.15)  # it has the fewest moves to learn from
