"""What the job runner does when Ray loses a job or has no CPU, with a stand-in for Ray."""

import importlib.util
import sys
from types import SimpleNamespace

import pytest

from scat_agents.utils.jobs import Backend, Failure, Job, Output


class RayError(Exception):
    pass


class RayTaskError(RayError):
    pass


class OutOfMemoryError(RayError):
    pass


class FakeRay:
    """Raises each of `errors` for one task in turn. Each of `stalls` is one wait's CPUs: in all, and free."""

    exceptions = SimpleNamespace(RayError=RayError, RayTaskError=RayTaskError)

    def __init__(self, errors=(), stalls=()):
        self.errors, self.stalls, self.sent = list(errors), list(stalls), 0
        self.gpus = []

    def init(self, address, **options):
        pass

    def shutdown(self):
        pass

    def remote(self, num_cpus, num_gpus, max_retries):
        self.gpus.append(num_gpus)
        assert max_retries == 0, "Ray would repeat a task that runs out of memory without end"
        return lambda function: SimpleNamespace(remote=lambda *arguments: self.send(function, arguments))

    def send(self, function, arguments):
        self.sent += 1
        return lambda: function(*arguments)

    def wait(self, tasks, timeout):
        if self.stalls:
            self.cpus, self.free = self.stalls.pop(0)
            return [], tasks
        return tasks[:1], tasks[1:]

    def get(self, task):
        if self.errors:
            raise self.errors.pop(0)
        return task()

    def cluster_resources(self):
        return {"CPU": self.cpus} if self.cpus else {}

    def available_resources(self):
        return {"CPU": self.free} if self.free else {}


@pytest.fixture
def outcome_on(monkeypatch):
    def run(ray, gpu=False):
        monkeypatch.setattr(importlib.util, "find_spec", lambda name: name)
        monkeypatch.setitem(sys.modules, "ray", ray)
        monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        job = Job("job", "job", lambda settings, scratch: Output(settings), {"done": True}, gpu)
        ((_, outcome),) = Backend(ray="auto").run([job])
        return outcome

    return run


def test_a_job_that_always_runs_out_of_memory_fails_after_three_more_tries(outcome_on):
    ray = FakeRay([OutOfMemoryError("the node ran low on memory\nand a long account")] * 100)
    outcome = outcome_on(ray)
    assert (ray.sent, outcome.message) == (
        4,
        "Ray could not run it: OutOfMemoryError: the node ran low on memory",
    )
    assert "a long account" in outcome.details


def test_a_lost_job_is_sent_again(outcome_on):
    assert outcome_on(FakeRay([RayError("its node died")] * 3)) == Output({"done": True})


@pytest.mark.parametrize("gpu", [False, True])
def test_a_job_asks_for_a_gpu_if_it_needs_one_each_time_that_it_is_sent(outcome_on, capsys, gpu):
    ray = FakeRay([RayError("its node died")], stalls=[(4.0, 4.0)])
    outcome_on(ray, gpu)
    assert ray.gpus == [int(gpu)] * 2
    assert ("the cluster has no GPU" in capsys.readouterr().err) == gpu


def test_a_task_that_raises_is_not_sent_again(outcome_on):
    ray = FakeRay([RayTaskError("no module named scat_agents")])
    assert isinstance(outcome_on(ray), Failure)
    assert ray.sent == 1


def test_each_reason_for_waiting_is_told_once(outcome_on, capsys):
    assert outcome_on(FakeRay(stalls=[(0, 0), (0, 0), (4.0, 0), (4.0, 0), (4.0, 3.0)])) == Output(
        {"done": True}
    )
    none, taken = capsys.readouterr().err.splitlines()
    assert "the cluster has no CPU" in none
    assert "no CPU is free of the cluster's 4" in taken
