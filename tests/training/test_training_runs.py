"""The run folder, and stopping and resuming."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from tiny_runs import ROLLOUT, STEPS, contents, same_weights, tiny, until

from scat_agents import load
from scat_agents.commands import main
from scat_agents.networks.files import checkpoints_in
from scat_agents.training.config import config_text, read_config
from scat_agents.training.folder import claimed
from scat_agents.training.run import Run, train

TRAIN = Path(__file__).parents[2] / "train.py"


def resumed(config, folder):
    return Run(config, folder, resume=True)


def steps_of(checkpoint):
    return int(checkpoint.stem.removeprefix("step_"))


@pytest.fixture
def stopped(tmp_path):
    """A run that was stopped after three rollouts, each with a checkpoint."""
    assert train(tiny(checkpoint_seconds=1e-9), tmp_path / "run", watch=until(3 * ROLLOUT)) is None
    return tmp_path / "run"


def test_the_folder_explains_the_run(tmp_path, monkeypatch, capsys, pictures):
    monkeypatch.chdir(tmp_path)
    config = tiny(evaluation={"every": 2 * ROLLOUT})
    Path("mine.toml").write_text(config_text(config))
    Path("runs/mine").mkdir(parents=True)
    assert main(["train", "mine.toml", "--seed", "5"]) == 0
    assert "random" in capsys.readouterr().out
    folder = Path("runs/mine-2")
    assert read_config(folder / "config.toml") == config.model_copy(update={"seed": 5})
    versions, curve, evaluation = (
        json.loads((folder / f"{name}.json").read_text()) for name in ("versions", "curve", "evaluation")
    )
    assert versions["format"] == curve["format"] == evaluation["format"] == 1
    assert {"python", "scat-env", "torch", "stable-baselines3"} <= set(versions)
    assert [(point["steps"], point["against"]) for point in curve["points"]] == [
        (256, "greedy"),
        (512, "greedy"),
    ]
    assert [(result["against"], result["games"]) for result in evaluation["results"]] == [("random", 8)]
    assert (folder / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert b"eval/greedy" in b"".join(contents(folder / "tensorboard").values())
    assert same_weights(folder / "model.zip", checkpoints_in(folder)[-1])


def test_a_run_is_never_overwritten(finished, capsys):
    before = contents(finished())
    assert main(["train", "--out", str(finished())]) == 2
    assert "add --resume" in capsys.readouterr().err
    with pytest.raises(ValueError, match="never overwritten"):
        train(tiny(), finished())
    assert contents(finished()) == before


def test_resuming_does_not_write_into_a_folder_that_is_no_run(tmp_path):
    (tmp_path / "model.zip").write_text("something else")
    with pytest.raises(ValueError, match="never overwritten"):
        train(tiny(), tmp_path, resume=True)
    assert list(contents(tmp_path).values()) == [b"something else"]


def test_two_processes_cannot_share_a_folder(stopped):
    with claimed(stopped), pytest.raises(ValueError, match="another process"):
        train(tiny(), stopped, resume=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs Unix signals")
@pytest.mark.parametrize("name", ["SIGTERM", pytest.param("SIGKILL", marks=pytest.mark.slow)])
def test_a_process_that_is_stopped_can_be_resumed(name, tmp_path):
    number = getattr(signal, name)
    config, folder = tmp_path / "endless.toml", tmp_path / "run"
    config.write_text(config_text(tiny(steps=10**9, checkpoint_seconds=0.01, opponents=["self", "pool"])))
    with subprocess.Popen(
        [sys.executable, TRAIN, config, "--out", folder],
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            while not any(map(steps_of, checkpoints_in(folder))):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            process.send_signal(number)
            errors = process.communicate()[1]
        finally:
            process.kill()
    assert "Traceback" not in errors
    if number == signal.SIGTERM:
        assert process.returncode == 130
        assert f"--resume --out {folder}" in errors
    last = checkpoints_in(folder)[-1]
    assert same_weights(resumed(read_config(config), folder).learner.model.policy, last)
    goal = steps_of(last) + ROLLOUT
    assert main(["train", "--resume", "--out", str(folder), "--steps", str(goal)]) == 0
    assert json.loads((folder / "curve.json").read_text())["points"][-1]["steps"] == goal


def test_what_a_kill_leaves_half_written_is_cleared_away(tmp_path):
    leftovers = [tmp_path / ".config.toml.77.partial", tmp_path / "checkpoints/.step_1.zip.77.partial"]
    leftovers[0].touch()
    train(tiny(), tmp_path, watch=until(0))
    leftovers[1].touch()
    train(tiny(), tmp_path, resume=True, watch=until(0))
    assert not any(file.exists() for file in leftovers)


def cut_short(content):
    return content[: len(content) // 2]


def one_byte_changed(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


def unknown_compression(content):
    method = content.rindex(b"PK\x01\x02") + 10
    return content[:method] + b"\x63" + content[method + 1 :]


@pytest.mark.parametrize("damage", [cut_short, one_byte_changed, unknown_compression])
def test_a_damaged_last_checkpoint_gives_way_to_the_one_before(damage, stopped):
    _, before, last = checkpoints_in(stopped)
    last.write_bytes(damage(last.read_bytes()))
    with pytest.warns(UserWarning, match="is damaged"):
        run = resumed(tiny(), stopped)
    assert run.progress.steps == 2 * ROLLOUT
    assert same_weights(run.learner.model.policy, before)
    with pytest.warns(UserWarning, match="is damaged"):
        assert same_weights(stopped, before)


@pytest.mark.filterwarnings("ignore:.*is damaged")
def test_a_run_with_only_damaged_checkpoints_does_not_start_again(stopped):
    for file in checkpoints_in(stopped):
        file.write_bytes(b"")
    before = contents(stopped)
    with pytest.raises(ValueError, match=r"every checkpoint .* is damaged"):
        train(tiny(), stopped, resume=True)
    with pytest.raises(ValueError, match=r"every checkpoint .* is damaged"):
        load(stopped)
    assert contents(stopped) == before


def deleted(folder):
    shutil.rmtree(folder / "checkpoints")


def emptied(folder):
    for file in checkpoints_in(folder):
        file.unlink()


def outdated(folder):
    checkpoints_in(folder)[-1].unlink()


def all_damaged(folder):
    for file in checkpoints_in(folder):
        file.write_bytes(b"")


@pytest.mark.filterwarnings("ignore:.*is damaged")
@pytest.mark.parametrize(
    ("algorithm", "mishap"),
    [("maskable_ppo", deleted), ("maskable_ppo", emptied), ("ppo", all_damaged), ("dqn", outdated)],
)
def test_a_finished_model_is_never_lost_with_its_checkpoints(algorithm, mishap, finished, tmp_path):
    folder = shutil.copytree(finished(algorithm), tmp_path / "run")
    mishap(folder)
    with pytest.warns(UserWarning, match="no checkpoint as recent as model.zip"):
        assert train(tiny(algorithm), folder, resume=True)
        for name in ("model.zip", "curve.json"):
            assert (folder / name).read_bytes() == (finished(algorithm) / name).read_bytes()
        longer = resumed(tiny(algorithm, steps=STEPS + ROLLOUT), folder)
    assert same_weights(longer.learner.model.policy, finished(algorithm))
    assert longer.learn()
    assert [point.steps for point in longer.progress.curve] == list(range(0, STEPS + 2 * ROLLOUT, ROLLOUT))


def test_a_damaged_model_without_checkpoints_is_not_replaced(finished, tmp_path):
    folder = shutil.copytree(finished(), tmp_path / "run")
    deleted(folder)
    (folder / "model.zip").write_bytes(cut_short((folder / "model.zip").read_bytes()))
    with pytest.raises(ValueError, match=r"model\.zip is damaged"):
        train(tiny(), folder, resume=True)


def test_the_device_may_change_on_a_resume_and_what_ran_is_said(stopped, capsys):
    assert "device" not in (stopped / "config.toml").read_text()
    assert main(["train", "--resume", "--out", str(stopped), "--device", "auto", "--steps", "400"]) == 0
    assert "trained for 512 steps (the budget was 400) against greedy" in capsys.readouterr().out
    assert read_config(stopped / "config.toml").device == "auto"


def test_resuming_with_other_settings_is_refused(stopped, capsys):
    before = contents(stopped)
    for arguments in (["--seed", "9"], ["--set", "ppo.gamma=0.5"], ["dqn"]):
        assert main(["train", *arguments, "--resume", "--out", str(stopped)]) == 2
        assert "was started with other settings" in capsys.readouterr().err
    with pytest.raises(ValueError, match="does not fit"):
        train(tiny(network={"width": 32}), stopped, resume=True)
    assert contents(stopped) == before


def test_a_run_resumes_by_the_name_of_a_config_that_has_been_tuned_since(tmp_path):
    small = [
        "ppo.num_envs=16",
        "ppo.n_steps=8",
        "network.width=8",
        "evaluation.games=2",
        "evaluation.final_games=2",
    ]
    command = ["train", "default", "--steps=128", f"--out={tmp_path}", *(f"--set={each}" for each in small)]
    assert main([*command, "--set=ppo.learning_rate=[0.004, 0]", "--set=ppo.ent_coef=[0.02, 0]"]) == 0
    assert main([*command, "--resume"]) == 0
    assert main([*command, "--resume", "--set=ppo.learning_rate=0.1"]) == 2


def test_a_finished_run_can_be_made_longer(finished, tmp_path):
    folder = shutil.copytree(finished(), tmp_path / "run")
    train(tiny(steps=2 * STEPS), folder, resume=True, watch=until(STEPS + ROLLOUT))
    assert same_weights(folder, checkpoints_in(folder)[-1])
    assert not same_weights(folder, finished())


def test_a_run_cannot_be_made_shorter_than_it_is(tmp_path):
    train(tiny(), tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="cannot be lowered"):
        train(tiny(steps=10), tmp_path, resume=True)
    assert contents(tmp_path) == before


def test_a_missing_file_of_another_kind_is_not_taken_for_a_packaged_config(capsys):
    assert main(["train", "default.yaml"]) == 2
    assert "no config file default.yaml" in capsys.readouterr().err


def test_the_pool_survives_a_resume(tmp_path):
    config = tiny(steps=10**6, opponents=["self", "pool"], pool={"size": 3, "snapshot_every": ROLLOUT})
    first = Run(config, tmp_path, watch=until(4 * ROLLOUT))
    first.learn()
    kept, restored = (run.task.rivals.snapshots for run in (first, resumed(config, tmp_path)))
    assert len(kept) == 3 and kept[0] != kept[1] != kept[2]
    assert restored == kept


def test_a_run_can_start_from_the_weights_of_another(finished, tmp_path):
    source = str(finished("ppo"))
    assert same_weights(resumed(tiny(network={"start_from": source}), tmp_path).learner.model.policy, source)
    with pytest.raises(ValueError, match="has another shape"):
        train(tiny(network={"start_from": source, "depth": 2}), tmp_path)


@pytest.mark.filterwarnings("ignore:cannot write")
def test_a_full_disk_costs_neither_the_training_nor_the_figures(tmp_path, monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(
        "scat_agents.training.run.describe_run", lambda *_: monkeypatch.setattr(os, "fsync", full)
    )
    (tmp_path / "tiny.toml").write_text(config_text(tiny()))
    assert main(["train", str(tmp_path / "tiny.toml"), "--out", str(tmp_path / "run")]) == 2
    printed = capsys.readouterr()
    assert "trained for 512 steps" in printed.out and "mean reward" in printed.out
    assert "lacks some of its files" in printed.err and "No space left" in printed.err
