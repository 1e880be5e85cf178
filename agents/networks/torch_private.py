"""Every use of a private name of torch. tests/training/test_private_names.py checks each."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch

TENSOR_IN_PICKLES = "torch._utils", "_rebuild_tensor_v2"  # what `torch.save` names to make a tensor


def add_each(totals: Sequence["torch.Tensor"], more: Sequence["torch.Tensor"]) -> None:
    """Add each of `more` to its total, in place and in one call."""
    import torch  # only here, as saved weights are read without it

    torch._foreach_add_(list(totals), list(more))


def hooks_of(module: "torch.nn.Module") -> list[object]:
    """Those that run with its forward or backward pass."""
    kinds = (
        module._forward_pre_hooks,
        module._forward_hooks,
        module._backward_pre_hooks,
        module._backward_hooks,
    )
    return [hook for hooks in kinds for hook in hooks.values()]


def update_is_hooked(optimizer: "torch.optim.Optimizer") -> bool:
    """Whether a hook runs with the optimiser's step, or with the gradient of one of its parameters."""
    parameters = (each for group in optimizer.param_groups for each in group["params"])
    on_step = optimizer._optimizer_step_pre_hooks or optimizer._optimizer_step_post_hooks
    return bool(on_step) or any(each._backward_hooks for each in parameters)
