"""The table PPO's loss: as autograd, as compiled gradients, as a user changes it, and on another device."""

import contextlib

import pytest
import torch
from tiny_runs import learner_for, same_weights, tiny

from scat_agents.learners import Task
from scat_agents.learners.algorithms.mmd import MMD
from scat_agents.learners.algorithms.nashpg import NashPG
from scat_agents.learners.registry import learner_class
from scat_agents.learners.table_ppo import TablePPO, rollout
from scat_agents.training.run import train

PPO = {"num_envs": 16, "n_steps": 8, "batch_size": 64}


def by_torch(stock):
    return type("Subclass", (stock,), {})


@pytest.mark.parametrize("name", ["maskable_ppo", "selfplay_ppo", "mmd", "nashpg"])
def test_only_a_built_in_class_with_its_own_network_takes_the_compiled_route(name):
    stock = learner_for(tiny(name, ppo=PPO))
    assert stock.route == "compiled"
    assert by_torch(type(stock))(stock.task).route == "torch"
    assert learner_for(tiny(name, ppo=PPO, network={"kind": "mlp"})).route == "compiled"
    if name != "maskable_ppo":
        assert learner_for(tiny(name, ppo=PPO, custom={"policy": "MlpPolicy"})).route == "torch"


@pytest.mark.parametrize("stock", [TablePPO, MMD, NashPG])
@pytest.mark.parametrize(
    ("network", "share"),
    [
        ({"width": 32}, 1.0),
        ({"width": 101, "depth": 2, "memory": False}, 0.5),
        ({"width": 8, "depth": 0}, 1.0),
        ({"width": 20, "memory": "last-hand"}, 1.0),
        ({"kind": "mlp", "encoding": "sorted"}, 0.5),
        ({"kind": "mlp", "width": 40, "depth": 2, "memory": "recall"}, 1.0),
        ({"kind": "mlp", "width": 21, "depth": 0}, 1.0),
    ],
)
def test_the_compiled_gradients_are_those_that_autograd_finds(stock, network, share):
    ppo = {"n_steps": 32, "batch_size": 4096, "advantage_share": share, "ent_coef": 0.1, "max_grad_norm": 1e9}
    game = {"episode": "match", "num_players": 2 if "kind" in network else 4, "throw_down": True}
    config = tiny(network=network, opponents="self", extra_games=[game], ppo=ppo)
    outcomes = []
    for kind in (stock, by_torch(stock)):
        learner = kind(Task(config))
        learner.collect()
        with torch.no_grad():  # so that some ratios are clipped
            for weights in learner.policy.parameters():
                weights += torch.randn_like(weights) / weights.shape[-1] ** 0.5
        figures = learner.update()
        gradients = [weights.grad for weights in learner.policy.parameters()]
        assert (figures.pop("loss", None) is None) == (kind is stock)
        outcomes.append((figures, gradients))
        assert 0 < figures["clip_fraction"] < 1
    (compiled_figures, compiled), (plain_figures, plain) = outcomes
    assert compiled_figures == pytest.approx(plain_figures, rel=1e-3)
    for ours, autograds in zip(compiled, plain, strict=True):
        assert (ours - autograds).norm() <= 1e-3 * autograds.norm()


@pytest.mark.parametrize(("kind", "game"), [("suits", {"num_players": 3}), ("mlp", {"episode": "match"})])
def test_the_fused_update_leaves_the_weights_and_the_optimiser_as_torch_would(kind, game):
    config = tiny(network={"kind": kind}, extra_games=[game], ppo={"n_epochs": 2, "max_grad_norm": 0.1})
    fused, plain = TablePPO(Task(config)), by_torch(TablePPO)(Task(config))
    for _ in range(3):
        fused.advance()
        plain.advance()
    torch.testing.assert_close(fused.policy.state_dict(), plain.policy.state_dict(), rtol=0, atol=1e-4)
    ours, torchs = (each.policy.optimizer.state_dict()["state"] for each in (fused, plain))
    assert ours[0]["step"] > 20
    torch.testing.assert_close(ours, torchs, rtol=1e-2, atol=1e-6)


def halt_by_a_hook_on_a_layer(policy):
    for layer in (policy.mlp_extractor.moves_and_value, policy.mlp_extractor.discard_logit):
        layer.register_forward_hook(lambda layer, inputs, outputs: 0 * outputs)


def halt_by_a_hook_on_a_gradient(policy):
    policy.mlp_extractor.table.weight.register_hook(torch.zeros_like)


def halt_by_another_optimiser(policy):
    others = [each for each in policy.parameters() if each is not policy.mlp_extractor.table.weight]
    policy.optimizer = torch.optim.Adam(others)


@pytest.mark.parametrize(
    "halt", [halt_by_a_hook_on_a_layer, halt_by_a_hook_on_a_gradient, halt_by_another_optimiser]
)
def test_a_subclass_may_change_the_network_or_the_optimiser(halt):
    learner = by_torch(TablePPO)(Task(tiny()))
    before = learner.policy.mlp_extractor.table.weight.clone()
    halt(learner.policy)
    learner.advance()
    assert torch.equal(learner.policy.mlp_extractor.table.weight, before)


@pytest.mark.parametrize("name", ["maskable_ppo", "ppo", "dqn"])
def test_adam_has_one_epsilon_whether_or_not_the_device_fuses_it(name):
    groups = []
    for device in ("cpu", "meta"):
        task = Task(config := tiny(name))
        task.device = torch.device(device)
        groups += learner_class(config)(task).model.policy.optimizer.param_groups
    assert [(group["fused"], group["eps"]) for group in groups] == [(True, 1e-5), (False, 1e-5)]


OWN_LOSSES = """
from scat_agents.learners.table_ppo import TablePPO

class Scaled(TablePPO):
    def __init__(self, task, factor: float = 1):
        super().__init__(task)
        self.factor = factor

    def loss(self, batch):
        return self.factor * super().loss(batch)

class Column(TablePPO):
    def loss(self, batch):
        return super().loss(batch)[:, None]
"""


def test_a_subclass_in_a_users_file_trains_with_its_own_loss(tmp_path):
    (tmp_path / "own.py").write_text(OWN_LOSSES)
    for factor in (0, 1):
        run = tmp_path / str(factor)
        train(tiny(f"{tmp_path}/own.py:Scaled", ppo=PPO, custom={"arguments": {"factor": factor}}), run)
        assert same_weights(run, run / "checkpoints/step_000000000000.zip") == (factor == 0)
    with pytest.raises(ValueError, match=r"Column must give a loss for each of the \d+ decisions"):
        train(tiny(f"{tmp_path}/own.py:Column", ppo=PPO), tmp_path / "column")


@contextlib.contextmanager
def parameters_moved_in_place():
    """As they are to a GPU, so that an optimiser that was made before the move still has them."""
    torch.__future__.set_swap_module_params_on_conversion(True)
    try:
        yield
    finally:
        torch.__future__.set_swap_module_params_on_conversion(False)


@pytest.mark.parametrize("kind", ["suits", "mlp"])
def test_on_another_device_no_minibatch_comes_back_to_the_host(kind, monkeypatch):
    """A `meta` tensor has no values, so any read that is not stood in for here raises an error."""
    reads, described, feature_rows = [], [], rollout.feature_rows

    def to_host(tensor):
        if not tensor.is_meta:
            return tensor
        reads.append(tensor.device.type)
        return torch.zeros(tensor.shape, dtype=tensor.dtype)

    task = Task(tiny(network={"kind": kind}, opponents=["self", "greedy"], ppo={"n_epochs": 2}))
    task.device = torch.device("meta")
    with parameters_moved_in_place():
        learner = TablePPO(task)
    monkeypatch.setattr(torch.Tensor, "cpu", to_host)
    monkeypatch.setattr(
        rollout, "feature_rows", lambda seen: described.append(len(seen)) or feature_rows(seen)
    )
    learner.collect()
    learner.collect()
    assert reads == ["meta"] * 2 * 2 * PPO["n_steps"]  # the logits and the values of each step
    assert sum(described) == (task.steps_taken if kind == "suits" else 0)

    reads.clear(), described.clear()
    to_float = torch.Tensor.__float__
    monkeypatch.setattr(torch.Tensor, "__float__", lambda tensor: to_float(to_host(tensor)))
    figures = learner.update()
    assert reads == ["meta"] * len(figures) and not described
    assert {weights.grad.device.type for weights in learner.policy.parameters()} == {"meta"}
