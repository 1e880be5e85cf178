"""Two Ray nodes on loopback, one of which is killed while it works. It runs only with SCAT_TEST_RAY=1."""

import json
import os
import subprocess
import sys
import time

import psutil
import pytest

from scat_agents.commands import main

pytestmark = pytest.mark.skipif(
    not os.environ.get("SCAT_TEST_RAY"), reason="set SCAT_TEST_RAY=1; it needs Ray"
)

SCAT = [sys.executable, "-c", "import sys; from scat_agents.commands import main; sys.exit(main())"]
SWEEP = "benchmark --algorithms ppo dqn --tasks tiny --steps 10000 --seeds 3"
TOURNAMENT = "tournament random greedy expert cautious reckless --games 200000"


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    # Even with its statistics off, Ray asks the clouds' metadata servers where it is, unless this file says.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    monkeypatch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache")))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system, keeps it to loopback
    from ray.cluster_utils import Cluster

    nodes = Cluster()
    try:
        nodes.add_node(num_cpus=1, include_dashboard=False)
        yield nodes
    finally:
        nodes.shutdown()


def busy_workers(node):
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    return [child for child in raylet.children() if "ray::attempt" in " ".join(child.cmdline())]


@pytest.mark.parametrize("command", [SWEEP, TOURNAMENT], ids=["sweep", "tournament"])
def test_a_cluster_that_loses_a_node_gives_the_report_of_local_processes(cluster, tmp_path, command):
    doomed = cluster.add_node(num_cpus=1)
    on_ray, local = tmp_path / "ray", tmp_path / "local"
    with subprocess.Popen(
        [*SCAT, *command.split(), "--ray", cluster.address, "--out", str(on_ray)]
    ) as driver:
        while not (len(list(on_ray.rglob("result.json"))) >= 3 and (workers := busy_workers(doomed))):
            assert driver.poll() is None, "it ended before the node could be killed"
            time.sleep(0.05)
        for worker in workers:
            worker.suspend()  # so that its job cannot end while the node goes down
        cluster.remove_node(doomed, allow_graceful=False)
        for worker in filter(psutil.Process.is_running, workers):
            worker.kill()
    assert driver.returncode == 0

    assert main([*command.split(), "--out", str(local)]) == 0
    reports = [json.loads((folder / "report.json").read_text()) for folder in (on_ray, local)]
    for run in (run for report in reports for run in report.get("runs", ())):
        del run["cpu_seconds"]
    assert reports[0] == reports[1]
    assert (on_ray / "report.csv").read_bytes() == (local / "report.csv").read_bytes()
