"""What a compiled update reads of torch's Adam, which stays the owner of its state."""

from collections.abc import Collection
from typing import Any

import torch

from ...networks.compiled.adam import Adam
from ...networks.torch_private import update_is_hooked

MOMENTS = ("exp_avg", "exp_avg_sq")  # as in Adam's `state_dict`


def is_plain_adam(optimizer: Any, parameters: Collection[torch.nn.Parameter]) -> bool:
    """Whether it trains all of these and no others, in the one way that `adam_step` knows."""
    if type(optimizer) is not torch.optim.Adam or "step" in vars(optimizer) or update_is_hooked(optimizer):
        return False
    group, *others = optimizer.param_groups
    steps = {float(optimizer.state.get(each, {}).get("step", 0)) for each in parameters}
    return (
        not (others or group["weight_decay"] or group["amsgrad"] or group["maximize"])
        and group["eps"] > 0  # the padding's moments are 0
        and sorted(map(id, group["params"])) == sorted(map(id, parameters))
        and all(each.requires_grad for each in parameters)
        and len(steps) == 1
    )


def states_of(optimizer: Any, parameters: Collection[torch.nn.Parameter]) -> list[dict[str, torch.Tensor]]:
    """Made as Adam would make them, if it has taken no step yet."""
    for each in parameters:
        if not (state := optimizer.state[each]):
            state.update(step=torch.zeros(()), **{kind: torch.zeros_like(each) for kind in MOMENTS})
    return [optimizer.state[each] for each in parameters]


def adam_of(optimizer: Any, max_grad_norm: float) -> Adam:
    group = optimizer.param_groups[0]
    return Adam(*map(float, (group["lr"], *group["betas"], group["eps"], max_grad_norm)))
