"""Any agent, or a learner's state, as a pickle that outlives the user's files and loads without a GPU."""

import contextlib
import inspect
import io
import json
import os
import pickle
import sys
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from scat_env import Rules
from scat_env.runtime.seating import AGENT_FAULTS

from .files import require_format
from .imports import PREFIX

PICKLED_AGENT_FORMAT = 1
_DETAILS = "data"  # as in SB3's files, so that a run folder's models are all found and compared alike
_AGENT = "scat/agent.pkl"
_WHY_NOT = "scat/not_saved.txt"

# Where the classes and functions that stored pickles name are now. A row is for a module, or `module:name`.
RENAMED = {
    "scat_agents.adaptive": "scat_agents.zoo.adaptive",
    "scat_agents.beliefs.asking": "scat_agents.beliefs.filter",
    "scat_agents.beliefs.holdings": "scat_agents.beliefs.posterior",
    "scat_agents.beliefs.improving:Improver": "scat_agents.search.local_response:LocalResponse",
    "scat_agents.beliefs.model": "scat_agents.beliefs.filter",
    "scat_agents.beliefs.values": "scat_agents.beliefs.action_values",
    "scat_agents.evaluation.comparing": "scat_agents.evaluation.comparison",
    "scat_agents.exact.questions:Questioner": "scat_agents.exact.queries:CheckedPolicy",
    "scat_agents.exact.solution": "scat_agents.exact.nash",
    "scat_agents.exact.solver": "scat_agents.exact.cfr",
    "scat_agents.learners.algorithms.selfplay_ppo": "scat_agents.learners.table_ppo.learner",
    "scat_agents.learners.table_ppo.minibatch": "scat_agents.learners.table_ppo.loss",
    "scat_agents.loading": "scat_agents.registry",
    "scat_agents.logits": "scat_agents.base",
    "scat_agents.mixture": "scat_agents.base",
    "scat_agents.networks.archives:_policy_in": "scat_agents.networks.agent:policy_in",
    "scat_agents.networks.files:_policy_from": "scat_agents.networks.agent:_policy_from",
    "scat_agents.networks.live:_same": "scat_agents.networks.serialization:copied",
    "scat_agents.networks.recurrent_networks": "scat_agents.networks.recurrent_policy",
    "scat_agents.networks.stateful": "scat_agents.networks.agent",
    "scat_agents.networks.stored": "scat_agents.networks.agent",
    "scat_agents.networks.masking": "scat_agents.networks.policy",
    "scat_agents.networks.mlps:SparseLinear": "torch.nn:Linear",
    "scat_agents.scripted.changing": "scat_agents.scripted.styles",
    "scat_env.fronts.aec": "scat_env.envs.aec",
    "scat_env.fronts.all_seats": "scat_env.envs.all_seats",
    "scat_env.fronts.sb3": "scat_env.envs.sb3",
    "scat_env.fronts.single": "scat_env.envs.single",
    "scat_env.fronts.vector": "scat_env.envs.vector",
    "scat_env.runtime.asking": "scat_env.runtime.policy_queries",
    "scat_env.records.model": "scat_env.records.record",
    "scat_env.records.trajectories": "scat_env.records.replay",
    "scat_env.runtime.crew": "scat_env.runtime.threads",
    "scat_env.runtime.history": "scat_env.runtime.view",
    "scat_env.runtime.stalemate": "scat_env.runtime.game",
}


class _Renamed(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        now = RENAMED.get(f"{module}:{name}") or f"{RENAMED.get(module, module)}:{name}"
        return super().find_class(*now.split(":"))


def unpickled(content: bytes) -> Any:
    """`pickle.loads`, for what this release or an earlier one has stored."""
    return _Renamed(io.BytesIO(content)).load()


class _ToCpu(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if torch := sys.modules.get("torch"):
            if isinstance(value, torch.device):
                return torch.device, ("cpu",)
            if isinstance(value, torch.Tensor) and value.device.type != "cpu":
                if isinstance(value, torch.nn.Parameter):
                    return torch.nn.Parameter, (value.detach().cpu(), value.requires_grad)
                return value.detach().cpu().__reduce_ex__(pickle.DEFAULT_PROTOCOL)
        return super().reducer_override(value)


def pickled(value: Any) -> bytes:
    """The value with the user's own classes and functions in it, and with its tensors on the CPU."""
    content = io.BytesIO()
    with _by_value(_users_modules()):
        _ToCpu(content).dump(value)
    return content.getvalue()


def independent_copy(function: Any) -> Any:
    """A copy of a callable and of all that it reads. `copy.deepcopy` would return a function as it is.

    Classes, modules, SB3's buffers, locks and whatever can be closed, such as a file or an env, are shared.
    """
    content, shared = io.BytesIO(), list[Any]()
    buffers = getattr(sys.modules.get("stable_baselines3.common.buffers"), "BaseBuffer", ())

    class Writer(cloudpickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            is_resource = hasattr(type(value), "close") or hasattr(type(value), "acquire")
            if is_resource or isinstance(value, (type, ModuleType, buffers)):
                shared.append(value)
                return len(shared) - 1
            return None

    class Reader(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return shared[place]

    home = inspect.isfunction(function) and sys.modules.get(function.__module__)
    with _by_value([*_users_modules(), *([home] if home else [])]):
        Writer(content).dump(function)
    return Reader(io.BytesIO(content.getvalue())).load()


@contextlib.contextmanager
def _by_value(modules: Iterable[ModuleType]) -> Iterator[None]:
    """Within this, cloudpickle writes out the functions of these modules, and not only their names."""
    with contextlib.ExitStack() as undo:
        for module in modules:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _users_modules() -> Iterator[ModuleType]:
    """The files that were named in a spec, and the modules beside those or in the working folder."""
    files = {
        name: os.path.abspath(file)
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and isinstance(file := vars(module).get("__file__"), str)
        and module.__name__ == name
    }
    named = [name for name in files if name.startswith(PREFIX)]
    folders = {os.getcwd(), *(os.path.dirname(files[name]) for name in named)}
    for name, file in files.items():
        place = file.removesuffix(".py").removesuffix(f"{os.sep}__init__")
        home = place.removesuffix(os.sep + name.replace(".", os.sep))
        if name in named or (home != place and home in folders and not name.startswith("scat_env")):
            yield sys.modules[name]


def agent_file(agent: Any, steps: int, rules: Rules) -> bytes:
    """A model file that holds any agent. If the agent cannot be pickled, it holds the reason instead."""
    details = {"format": PICKLED_AGENT_FORMAT, "num_timesteps": steps, "rules": asdict(rules)}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(_DETAILS, json.dumps(details))
        try:
            archive.writestr(_AGENT, pickled(agent))
        except Exception as error:  # an object may refuse in any way
            archive.writestr(_WHY_NOT, ascii(error))
    return content.getvalue()


def holds_pickled_agent(archive: zipfile.ZipFile) -> bool:
    return not {_AGENT, _WHY_NOT}.isdisjoint(archive.namelist())


def why_not_saved(file: Path) -> str | None:
    """None for a model file that does hold its agent."""
    with zipfile.ZipFile(file) as archive:
        return _why_not(archive)


def _why_not(archive: zipfile.ZipFile) -> str | None:
    if _WHY_NOT not in archive.namelist():
        return None
    return f"the agent could not be saved, as pickling it raised {archive.read(_WHY_NOT).decode()}"


def pickled_agent(archive: zipfile.ZipFile, name: str) -> Any:
    """The agent that `agent_file` wrote. Raises ValueError, with the file's `name`, if there is none."""
    if reason := _why_not(archive):
        raise ValueError(f"{name} holds no agent: {reason}")
    try:
        details = json.loads(archive.read(_DETAILS))
        require_format("it", details["format"], PICKLED_AGENT_FORMAT)
        agent, rules = unpickled(archive.read(_AGENT)), Rules(**details["rules"])
    except AGENT_FAULTS as error:
        raise ValueError(f"{name} could not be read as an agent: {type(error).__name__}: {error}") from error
    with contextlib.suppress(AttributeError):  # it may be read-only
        agent.trained_rules, agent.plays_any_game = rules, False
    return agent
