"""Suite 2 with real, very short runs: the command, the classes, and the check of a result."""

import dataclasses
import hashlib
import json
import shutil

import pytest

from scat_agents import load
from scat_agents.benchmark.suite2 import results, tasks
from scat_agents.benchmark.suite2.plan import Plan
from scat_agents.benchmark.suite2.tasks import NEVER_KNOCKS, TASKS, chosen_tasks, references
from scat_agents.commands import main
from scat_agents.evaluation import evaluate
from scat_agents.exact import exploitability
from scat_agents.networks.weights import read_weights, write_weights

CONFIG = "[network]\nwidth = 8\n[ppo]\nnum_envs = 32\nn_steps = 8\nbatch_size = 256\n"
FUNCTIONS = """
from torch import as_tensor, nn
from scat_agents import PolicyAgent
from scat_env.observation import observation_size

def _train(task, steps, report, activation):
    size = observation_size(task.rules.num_players, task.memory)
    hidden = nn.Linear(size, 128), activation(), nn.Linear(128, 128), activation()
    network = nn.Sequential(*hidden, nn.Linear(128, 57))
    agent = PolicyAgent(lambda seen: network(as_tensor(seen)), memory=task.memory)
    tables = task.all_seats(4)
    turns = tables.reset()
    while task.steps_taken < steps - 12:
        turns = tables.step(turns.masks.argmax(axis=1))
        report(agent)
    return agent

def relu(task, steps, seed, report):
    return _train(task, steps, report, nn.ReLU)

def tanh(task, steps, seed, report):
    return _train(task, steps, report, nn.Tanh)
"""
# If this fails, the suite has changed: give it a new number, and publish new baselines.
FINGERPRINT = "573246edecc2069a"


@pytest.fixture(scope="module", autouse=True)
def few_games():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tasks.Task, "games", 400)
        yield


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mine")
    (folder / "mine.toml").write_text(CONFIG)
    (folder / "mine.py").write_text(FUNCTIONS)

    def run(out, *names, more=()):
        sizes = ["--tasks", "tiny-recall", "versus-hand", "--steps", "512", "--seeds", "1", "--workers", "0"]
        algorithms = [str(folder / name) for name in names]
        return main(
            ["benchmark", "--suite", "2", "--algorithms", *algorithms, *sizes, "--out", str(out), *more]
        )

    return run


@pytest.fixture(scope="module")
def sweep(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    assert command(folder, "mine.toml", "mine.py:relu", "mine.py:tanh", more=["--with-baselines"]) == 0
    return folder


@pytest.fixture
def submission(command, sweep, tmp_path):
    """The runs that have weights."""
    folder = shutil.copytree(sweep, tmp_path / "submission")
    assert command(folder, "mine.toml", "mine.py:relu") == 0
    return folder


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def test_runs_are_classed_by_the_network_that_they_play_with(sweep):
    report = report_in(sweep)
    assert report["suite"] == 2
    assert [(run["algorithm"], run["task"], run["class"], run["steps"]) for run in report["runs"]] == [
        ("mine", "tiny-recall", "plain", 512),
        ("relu", "tiny-recall", "plain", 500),
        ("tanh", "tiny-recall", "open", 500),
        ("mine", "versus-hand", "plain", 512),
    ]
    assert all((sweep / name).is_file() for name in ("figure.pdf", "figure-open.svg", "table.tex"))


def test_what_was_changed_skipped_or_never_published_is_said(sweep):
    report = report_in(sweep)
    assert [(each["algorithm"], each["task"]) for each in report["skipped"]] == [
        ("relu", "versus-hand"),
        ("tanh", "versus-hand"),
    ]
    page = (sweep / "report.html").read_text("utf-8")
    for words in (
        "mine: the plain class sets",
        "tanh: it is in the open class",
        "no baselines are published at 512",
    ):
        assert words in page


def test_the_equilibrium_track_scores_the_policy_as_it_samples(sweep):
    folder, run = sweep / "runs/mine/tiny-recall/seed-32000", report_in(sweep)["runs"][0]
    assert run["value"] == pytest.approx(exploitability(load(folder, temperature=1), "tiny"))
    assert run["value"] != pytest.approx(exploitability(load(folder, temperature=0), "tiny"))


def test_other_tracks_score_the_likeliest_move(sweep):
    folder, run = sweep / "runs/mine/versus-hand/seed-32000", report_in(sweep)["runs"][-1]
    assert (
        run["value"] == evaluate(load(folder, temperature=0), "champion", games=400, seed=32_000).mean_reward
    )


def test_a_function_that_reports_often_gets_few_points(sweep):
    assert len(report_in(sweep)["runs"][1]["curve"]) == TASKS["tiny-recall"].curve_points


def test_an_honest_result_holds_unless_it_has_no_weights(submission, sweep, capsys):
    for model in submission.rglob("model.zip"):
        model.unlink()
    assert main(["verify", str(submission)]) == 0
    assert main(["verify", str(sweep / "report.json")]) == 1
    assert (
        "FAILED: tanh on tiny-recall with seed 32000: it has no exported weights" in capsys.readouterr().out
    )


def better_figure(report, folder):
    report["runs"][0]["value"] -= 0.001


def better_reward(report, folder):
    report["runs"][-1]["against"]["champion"] += 0.02


def better_table(report, folder):
    report["figures"][0]["value"] -= 0.001


def other_weights(report, folder):
    weights = read_weights(file := folder / report["runs"][0]["weights"])
    arrays = {name: 2 * array for name, array in weights.arrays.items()}
    write_weights(dataclasses.replace(weights, arrays=arrays), file)


def other_weights_and_digest(report, folder):
    other_weights(report, folder)
    run = report["runs"][0]
    run["sha256"] = hashlib.sha256((folder / run["weights"]).read_bytes()).hexdigest()


def other_network(report, folder):
    weights = read_weights(file := folder / report["runs"][0]["weights"])
    write_weights(
        dataclasses.replace(weights, network=dataclasses.replace(weights.network, activation="tanh")), file
    )
    report["runs"][0]["sha256"] = hashlib.sha256(file.read_bytes()).hexdigest()


def weights_elsewhere(report, folder):
    shutil.move(folder / report["runs"][0]["weights"], folder.parent / "weights.safetensors")
    report["runs"][0]["weights"] = "../weights.safetensors"


@pytest.mark.parametrize(
    ("tamper", "words"),
    [
        (better_figure, "but its weights get"),
        (better_reward, "but its weights get"),
        (better_table, "do not follow from its runs"),
        (other_weights, "is not the file that was scored"),
        (other_weights_and_digest, "but its weights get"),
        (other_network, "claims the plain class"),
        (weights_elsewhere, "there is no file"),
    ],
)
def test_a_tampered_result_fails(submission, capsys, tamper, words):
    tamper(report := report_in(submission), submission)
    (submission / "report.json").write_text(json.dumps(report))
    assert main(["verify", str(submission)]) == 1
    assert words in capsys.readouterr().out


def test_published_runs_are_shown_and_not_trained(sweep, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(
        results, "PUBLISHED_FILE", shutil.copy(results.PUBLISHED_FILE, tmp_path / "published.json")
    )
    results.publish(results.read_results(sweep)["runs"][:1])
    sizes = ["--tasks", "tiny", "tiny-recall", "--steps", "512", "--out", str(tmp_path / "out")]
    assert main(["benchmark", "--suite", "2", "--with-baselines", *sizes]) == 0
    said = capsys.readouterr().out
    assert "mine (published)" in said
    assert "no baselines are published at 512 steps a run for tiny\n" in said
    assert not (tmp_path / "out" / "runs").exists()


def test_a_scoreboard_replaces_only_a_scoreboard(sweep, tmp_path):
    page = tmp_path / "board.html"
    for _ in range(2):
        assert main(["scoreboard", str(sweep), "--page", str(page)]) == 0
    assert "tanh: it has runs without exported weights" in page.read_text("utf-8")
    page.write_text("mine")
    assert main(["scoreboard", str(sweep), "--page", str(page)]) == 2
    assert page.read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--track equilibrium", "--track needs --suite 2"),
        ("--suite 2 --track equilibrum", "did you mean 'equilibrium'"),
        ("--suite 2 --track full-game --tasks tiny", "which --track leaves out"),
        ("--suite 2 --quick --budget long", "does not go with"),
        ("--suite 2 --algorithms nowhere.py:train", "there is no file nowhere.py"),
        ("--suite 2 --algorithms recurrent_ppo --track full-game", "recurrent_ppo skips heads-up-hand"),
        ("--suite 2 --with-baselines --steps 777", "no baselines are published"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(arguments, words, tmp_path, capsys):
    assert main(["benchmark", *arguments.split(), "--out", str(tmp_path / "out")]) == 2
    assert words in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_wrong_choice_is_named_by_its_option(capsys):
    with pytest.raises(SystemExit):
        main(["benchmark", "--suite", "2", "--class", "wide"])
    assert "unknown class 'wide'" in capsys.readouterr().err


def test_the_task_sets_the_opponents_and_the_class_the_network():
    def configs(network_class):
        plan = Plan(["selfplay"], chosen_tasks(quick=True), 1_000, 1, 0, network_class)
        return [run.job.settings["config"] for run in plan.runs]

    assert [list(config["opponents"]) for config in configs("plain")] == [["self", "pool"]] * 2 + [
        ["champion"]
    ]
    assert configs("plain")[0]["network"] == {"kind": "mlp", "width": 128, "depth": 1, "memory": True}
    assert configs("open")[0]["network"]["kind"] == "suits"
    assert [task.track for task in chosen_tasks(quick=True)] == list(tasks.TRACKS)


@pytest.mark.parametrize(
    "task", [task for task in chosen_tasks() if not task.exact], ids=lambda task: task.name
)
def test_never_knocking_is_no_better_than_greedy(task):
    assert tasks.score(task, references(task)[NEVER_KNOCKS]["value"]) <= 0


def test_the_suite_plays_as_it_always_has():
    played = [
        [task.name, task.memory, references(task)]
        + [round(evaluate("greedy", rival, task.rules, games=24).mean_reward, 9) for rival in task.rivals]
        for task in TASKS.values()
    ]
    assert hashlib.sha256(json.dumps(played).encode()).hexdigest()[:16] == FINGERPRINT
