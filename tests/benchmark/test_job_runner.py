"""Running jobs and keeping their results, whatever the jobs are."""

import gc
import importlib.util
import json
import socket
import subprocess
import sys
import weakref

import pytest

from scat_agents.utils.jobs import Backend, Failure, Job, Output, claimed, folder_name, run_jobs

HERE = Backend(workers=0)
UNGUARDED = """
import os
from scat_agents.utils.jobs import Backend, Job, Output

def work(settings, scratch):
    return os._exit(settings["code"]) if settings["code"] else Output(settings)

print("started")
(_, dead), (_, alive) = Backend(workers=1).run([Job("", "", work, {"code": code}) for code in (7, 0)])
print(dead.message, alive.record, sep="\\n")
"""


def unwatched(*progress):
    pass


def square(settings, scratch):
    return Output({"square": settings["number"] ** 2}, {"notes.txt": b"kept"})


def refuse(settings, scratch):
    raise RuntimeError(f"no luck in {scratch}")


def run(folder, *works):
    jobs = [Job(f"job {number}", str(number), work, {"number": number}) for number, work in enumerate(works)]
    return run_jobs(jobs, folder, HERE, unwatched)


def test_a_finished_job_is_skipped_and_a_failed_one_is_tried_again(tmp_path):
    first = run(tmp_path, square, refuse, square)
    assert isinstance(first["1"], Failure)
    assert first["1"].message == "RuntimeError: no luck in SCRATCH"
    assert "Traceback" in (tmp_path / "1" / "failure.txt").read_text()
    assert run(tmp_path, refuse, square, refuse) == {
        str(number): {"square": number**2} for number in range(3)
    }
    assert sorted(file.name for file in (tmp_path / "1").iterdir()) == ["notes.txt", "result.json"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"format": 1, "sett', "is damaged"),
        ("[]", "is damaged"),
        ('{"format": 1}', "is damaged"),
        ('{"format": 2}', "has format 2"),
    ],
)
def test_a_result_that_cannot_be_read_is_named_and_left_alone(tmp_path, content, words):
    run(tmp_path, square)
    (tmp_path / "0" / "result.json").write_text(content)
    with pytest.raises(ValueError, match=rf"result\.json {words}"):
        run(tmp_path, square)
    assert (tmp_path / "0" / "result.json").read_text() == content


def test_what_a_job_leaves_in_a_reference_cycle_is_freed_before_the_next(tmp_path):
    left = []

    def litter(settings, scratch):
        model = type("Model", (), {})()
        model.callback = model
        left.append(weakref.ref(model))
        gc.collect()  # ages it, as a long run does
        return Output({})

    run(tmp_path, litter)
    assert left[0]() is None


def test_a_folder_with_other_contents_is_refused(tmp_path):
    with claimed(tmp_path / "games", "tournament"):
        pass
    (tmp_path / "report.csv").write_text("mine")
    for folder in (tmp_path, tmp_path / "games", tmp_path / "report.csv"):
        with pytest.raises(ValueError, match="is no benchmark's folder"), claimed(folder, "benchmark"):
            pass
    assert sorted(file.name for file in tmp_path.iterdir()) == ["games", "report.csv"]


def test_a_users_file_is_not_taken_for_the_folders_mark(tmp_path):
    mine = json.dumps({"format": 1, "results": []})
    (tmp_path / "benchmark.json").write_text(mine)
    with pytest.raises(ValueError, match="is no benchmark's folder"), claimed(tmp_path, "benchmark"):
        pass
    assert (tmp_path / "benchmark.json").read_text() == mine


def test_two_sweeps_cannot_share_a_folder(tmp_path):
    with claimed(tmp_path, "benchmark"), pytest.raises(ValueError, match="another process"):  # noqa: SIM117
        with claimed(tmp_path, "benchmark"):
            pass


def test_any_name_becomes_one_plain_folder_of_its_own():
    names = ["ppo", "PPO", "..", "../ppo", "-rf", "a/b", "a b", "é", "è", "x" * 500, "x" * 501, "\ud800", ""]
    folders = [folder_name(name) for name in names]
    assert len(set(folders)) == len(names)
    for folder in folders:
        assert set(folder) <= set("abcdefghijklmnopqrstuvwxyz0123456789_-") and 0 < len(folder) < 60


def test_without_ray_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match="pip install"):
        Backend(ray="auto")


def test_a_wrong_ray_address_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name)
    for address in ("nowhere", "host:port", "[:1"):
        with pytest.raises(ValueError, match="HOST:PORT"):
            Backend(ray=address)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ValueError, match="no Ray cluster answers"):
            Backend(ray=f"127.0.0.1:{deaf.getsockname()[1]}")


def test_a_stale_result_is_run_again_and_one_from_other_settings_is_refused(tmp_path):
    run(tmp_path, square)
    job = Job("job 0", "0", square, {"number": 3})
    with pytest.raises(ValueError, match="number = 0, not 3"):
        run_jobs([job], tmp_path, HERE, unwatched)
    assert run_jobs([job], tmp_path, HERE, unwatched, revise=lambda job, stored: None) == {"0": {"square": 9}}


def test_an_outcome_that_cannot_be_written_still_reaches_the_caller(tmp_path):
    (tmp_path / "in_the_way").touch()
    outcomes = {}
    with pytest.raises(OSError):
        run_jobs([Job("job", "in_the_way", square, {"number": 2})], tmp_path, HERE, unwatched, into=outcomes)
    assert outcomes == {"in_the_way": {"square": 4}}


@pytest.mark.slow
def test_workers_run_a_function_of_an_unguarded_script_and_outlive_a_dead_one(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["started", "its worker process ended with exit code 7", "{'code': 0}"]
