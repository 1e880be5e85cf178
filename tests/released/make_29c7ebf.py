"""Made everything in `made_29c7ebf/` but mine.py. It is run once, with the Python of an installed 29c7ebf:

    path/to/that/python tests/released/make_29c7ebf.py

The files stand for those that people already have, so they are never made again with later code.
"""

import importlib
import json
import os
import platform
import shutil
import socket
import tempfile
from pathlib import Path

import released_play as play
import tomli_w
from released_play import scat

from scat_agents import load, loading, user_files

_USUAL = {
    "format": 1,
    "steps": play.STEPS,
    "threads": 1,
    "opponents": "greedy",
    "evaluation": {
        "against": "greedy",
        "every": 128,
        "games": 4,
        "final_against": "random",
        "final_games": 8,
    },
}
_PPO = {"network": {"width": 8}, "ppo": {"num_envs": 16, "n_steps": 8, "batch_size": 64}}
_Q = {"batch_size": 16, "replay_size": 64}
_SELF_PLAY = {"opponents": "self", "network": {"kind": "mlp", "width": 8, "depth": 0, "memory": False}}
_CONFIGS = {
    "psro": _SELF_PLAY
    | {"algorithm": "psro", "steps": 1024, "custom": {"num_envs": 16, "arguments": _Q | {"iterations": 3}}},
    "nfsp": _SELF_PLAY
    | {"algorithm": "nfsp", "custom": {"num_envs": 16, "arguments": _Q | {"reservoir_size": 64}}},
    "mmd": _PPO | {"algorithm": "mmd", "opponents": "self"},
    "nashpg": _PPO | {"algorithm": "nashpg", "opponents": "self"},
    "learner": {"algorithm": "mine.py:Tally", "opponents": ["self", "pool"], "pool": {"snapshot_every": 128}},
    "function": {"algorithm": "mine.py:train"},
    "loss": _PPO | {"algorithm": "mine.py:Anchored"},
    "series": _PPO | {"game": {"episode": "series", "hands": 3}},
    "last_hand": _PPO
    | {"game": {"episode": "series", "hands": 3}, "network": {"width": 8, "memory": "last-hand"}},
}


def hide_this_machine():
    """TensorBoard notes the host, SB3 the kernel, and a class from a user's file its full path."""
    socket.gethostname = lambda: "host"
    platform.platform = platform.version = lambda: "any"
    loading.import_file = lambda file: importlib.import_module(
        user_files.PREFIX + os.fsencode(file.name).hex()
    )


def make_runs(scratch):
    for name, settings in _CONFIGS.items():
        (scratch / "run.toml").write_text(tomli_w.dumps(_USUAL | settings))
        scat(f"train {scratch / 'run.toml'} --out runs/{name}")
    Path("models").mkdir()
    for name, kind in play.PICKLED.items():
        settings = {"algorithm": "mine.py:train", "custom": {"arguments": {"kind": kind}}}
        game = {"game": "tiny"} if name in ("nash", "belief_search") else {}
        (scratch / "run.toml").write_text(tomli_w.dumps(_USUAL | settings | game))
        scat(f"train {scratch / 'run.toml'} --out {scratch / name}")
        shutil.copy(scratch / name / "model.zip", f"models/{name}.zip")
    for name in play.EXPORTED:
        scat(f"export runs/{name} {name}.safetensors")


if __name__ == "__main__":
    os.chdir(Path(__file__).resolve().parent / "made_29c7ebf")
    hide_this_machine()
    with tempfile.TemporaryDirectory() as temporary:
        make_runs(Path(temporary))
    for command in play.COMMANDS.values():
        scat(command)
    specs = [*Path().glob("runs/*"), *Path().glob("models/*"), *Path().glob("*.safetensors")]
    moves = {spec.as_posix(): play.moves_in_its_game(load(spec)) for spec in sorted(specs)}
    Path("expected.json").write_text(json.dumps({"moves": moves}) + "\n")
