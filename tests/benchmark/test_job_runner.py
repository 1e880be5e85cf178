"""Running jobs and keeping their results, whatever the jobs are."""

import gc
import importlib.util
import json
import socket
import weakref
from pathlib import Path

import pytest

from scat_agents.benchmark.stored import set_aside_unverified
from scat_agents.utils.jobs import Backend, Failure, Job, Output, run_jobs
from scat_agents.utils.jobs.inputs import file_digest, require_unchanged
from scat_agents.utils.jobs.store import claimed, folder_name, store_output, stored_record


def square(settings, scratch):
    return Output({"square": settings["number"] ** 2}, {"notes.txt": b"kept"})


def refuse(settings, scratch):
    raise RuntimeError(f"no luck in {scratch}")


def run(folder, *works):
    jobs = [Job(f"job {number}", str(number), work, {"number": number}) for number, work in enumerate(works)]
    return run_jobs(jobs, folder, Backend(workers=0), lambda *progress: None)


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


def test_an_algorithm_has_changed_when_a_module_that_it_imports_has(tmp_path):
    (tmp_path / "mine.py").write_text("import numpy\ndef train(*_):\n    from nets import mlp\n")
    (tmp_path / "nets").mkdir()
    (tmp_path / "nets/mlp.py").write_text("from .sizes import WIDTH")
    (tmp_path / "nets/sizes.py").write_text("WIDTH = 64")
    spec = f"{tmp_path / 'mine.py'}:train"
    digest = file_digest(spec)
    (tmp_path / "plots.py").write_text("import mine")
    require_unchanged(spec, digest)
    (tmp_path / "nets/sizes.py").write_text("WIDTH = 32")
    with pytest.raises(ValueError, match="has changed"):
        require_unchanged(spec, digest)


def test_a_run_whose_digest_left_out_a_module_is_kept_aside_and_run_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("import helper")
    Path("helper.py").write_text("RATE = 1")

    def job(spec, digest):
        return Job(spec, folder_name(spec), None, {"config": {"algorithm": spec}, "file_digest": digest})

    specs = ["mine.py:train", "mine:train", "ppo"]
    for spec in specs:
        store_output(tmp_path, job(spec, file_digest(spec, neighbours=False)), Output({"result": 1}))
    jobs = [job(spec, file_digest(spec)) for spec in specs]
    assert set_aside_unverified(jobs, tmp_path) == jobs[:2]
    assert [stored_record(tmp_path, each) for each in jobs] == [None, None, {"result": 1}]
    assert len(list(tmp_path.rglob("result.unverified.json"))) == 2
