"""examples/jax_self_play.py, from training to `scat evaluate`."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("pgx")
pytest.importorskip("optax")

sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))

import jax
import jax_self_play

from scat_agents.commands import main
from scat_agents.exact import exploitability


@pytest.mark.slow
def test_each_seed_learns_and_its_weights_are_an_agent(tmp_path, monkeypatch, capsys, quick_jit):
    monkeypatch.setattr(jax, "jit", quick_jit)
    monkeypatch.setattr(jax_self_play, "TABLES", 16)
    monkeypatch.setattr(jax_self_play, "ROLLOUT_STEPS", 32)
    training = ["--game", "tiny", "--steps", "4000", "--seeds", "0", "1", "--games", "100"]
    jax_self_play.main([*training, "--out", str(tmp_path)])
    lines = capsys.readouterr().out.splitlines()
    figures = [float(line.split()[-1]) for line in lines if "exploitability: " in line]
    assert len(set(figures)) == 2
    assert max(figures) < exploitability("random", "tiny") / 2

    spec, results = (
        f"{jax_self_play.__file__}:Agent:path={tmp_path / 'tiny-1.npz'}",
        tmp_path / "results.json",
    )
    main(["evaluate", spec, "--exploitability", "--games", "100", "--json", str(results)])
    (result,) = json.loads(results.read_text())["results"]
    assert result["exploitability"] == pytest.approx(figures[1], abs=1e-4)


def test_a_payment_goes_to_the_last_move_of_each_seat():
    seats, ended = np.array([[0], [0], [1], [0]]), np.array([[False], [False], [True], [False]])
    rewards, values = np.array([[[0.0, 0]], [[0, 0]], [[1, -1]], [[0, 0]]]), np.full((4, 1), 0.25)
    moves = jax_self_play.Moves(seats, None, None, None, values, rewards, ended)
    advantages, settled = jax_self_play.advantages_by_seat(moves)
    assert advantages[:, 0].tolist() == pytest.approx([0.75 * jax_self_play.GAE_LAMBDA, 0.75, -1.25, 0])
    assert settled[:, 0].tolist() == [True, True, True, False]


def test_other_arrays_are_refused_as_weights(tmp_path):
    np.savez(tmp_path / "other.npz", first=np.zeros(3))
    with pytest.raises(ValueError, match="holds no weights that this version of the example saved"):
        jax_self_play.Agent(tmp_path / "other.npz")
