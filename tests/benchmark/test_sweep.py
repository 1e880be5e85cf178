"""`scat benchmark`, `run_benchmark` and `scat verify`, with real and very short runs."""

import csv
import dataclasses
import errno
import hashlib
import importlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from scat_agents import load, run_benchmark
from scat_agents.benchmark import attack, runs
from scat_agents.benchmark.algorithms import Algorithm, file_digest
from scat_agents.benchmark.suite import TASKS, Task
from scat_agents.commands import main
from scat_agents.commands.arguments import setting
from scat_agents.evaluation import evaluate
from scat_agents.exact import exploitability
from scat_agents.networks.weights import read_weights, write_weights

pytestmark = [pytest.mark.usefixtures("few_games"), pytest.mark.filterwarnings("ignore:.*open class")]

CONFIG = '[network]\nkind = "mlp"\nwidth = 8\n[ppo]\nnum_envs = 32\nn_steps = 8\nbatch_size = 256\n'
MINE = """
import os, signal
from torch import as_tensor, nn
from scat_agents import PolicyAgent, load
from scat_env import KNOCK, AllSeatsEnv

def spend(task, steps, each_step=lambda: None):
    tables = task.all_seats(32)
    turns = tables.reset()
    while task.steps_taken < steps:
        turns = tables.step(turns.masks.argmax(axis=1))
        each_step()
    return tables

def train(task, steps, seed, report, width: int = 16, encoding: str = "cards"):
    size = task.all_seats(1, encoding=encoding).reset().observations.shape[1]
    spend(task, 32)
    actions = 57 if encoding == "cards" else 9
    network = nn.Sequential(nn.Linear(size, width), nn.Tanh(), nn.Linear(width, actions))
    agent = PolicyAgent(lambda seen: network(as_tensor(seen)), memory=task.memory, encoding=encoding)
    spend(task, steps, lambda: task.log({"my_figure": report(agent).exploitability}))
    return agent

def bot(task, steps, seed, report, name: str = "greedy", fault: str = ""):
    tables = spend(task, 0 if fault == "idle" else steps)
    if fault == "own env":
        own = AllSeatsEnv(4, rules=task.rules)
        own.step(own.reset().masks.argmax(axis=1))
    if fault == "raises":
        raise ArithmeticError("it broke")
    if fault == "aided":
        tables.states()
        tables.restore(tables.snapshot())
    if os.environ.get("STOP_AT_SEED") == str(seed):
        signal.raise_signal(int(os.environ["STOP_WITH"]))
    return name

def knocker(task, steps, seed, report):
    # Its hands are short, so a series is quick.
    tables = task.make_vec(8)
    layer = nn.Linear(tables.reset()[0].shape[1], 57)
    tables.step(tables.action_masks().argmax(axis=1))
    layer.bias.data[KNOCK] = 10
    return PolicyAgent(lambda seen: layer(as_tensor(seen)), memory=task.memory)

class Odd(type(load("greedy"))):
    name = "=<b>_$x$"
"""
SHORT = "--steps 512 --seeds 1 --workers 0"
TINY = {"tasks": "tiny", "steps": 512, "seeds": 1, "workers": 0}


def scat(line):
    return main(line.split())


def report_in(folder):
    return json.loads(Path(folder, "report.json").read_text())


def fill(folder):
    (folder / "mine.toml").write_text(CONFIG)
    (folder / "mine.py").write_text(MINE)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fill(tmp_path)


@pytest.fixture
def nothing_published(tmp_path, monkeypatch):
    """Their charts take seconds to draw."""
    monkeypatch.setattr(runs, "PUBLISHED_FILE", tmp_path / "published.json")
    runs.PUBLISHED_FILE.write_text('{"runs": []}')


@pytest.fixture(scope="module")
def sweep(few_games, tmp_path_factory):
    fill(folder := tmp_path_factory.mktemp("sweep"))
    algorithms = [folder / "mine.toml", f"{folder / 'mine.py'}:train"]
    return run_benchmark(algorithms, folder / "out", **TINY | {"tasks": ["tiny", "versus-hand"]})


def test_each_run_is_plain_skipped_or_measured_as_the_track_says(sweep):
    assert [(run.algorithm, run.task, run.network_class, run.steps) for run in sweep.runs] == [
        ("mine", "tiny", "plain", 512),
        ("train", "tiny", "plain", 512),
        ("mine", "versus-hand", "plain", 512),
    ]
    assert [(each.algorithm, each.task) for each in sweep.skipped] == [("train", "versus-hand")]
    sampled, _, likeliest = sweep.runs
    folder = sweep.folder / "runs/mine/tiny/seed-32000"
    assert sampled.value == pytest.approx(exploitability(load(folder, temperature=1), "tiny"))
    assert sampled.value != pytest.approx(exploitability(load(folder, temperature=0), "tiny"))
    assert read_weights(folder / "weights.safetensors").network.actor == [8, 8]
    agent = load(sweep.folder / "runs/mine/versus-hand/seed-32000", temperature=0)
    assert likeliest.value == evaluate(agent, "champion", games=400, seed=32_000).mean_reward


def test_the_folder_has_the_results_and_what_a_function_logged(sweep):
    assert report_in(sweep.folder)["figures"][0]["value"] == sweep.figures[0].value
    assert len(sweep.runs[1].curve) == TASKS["tiny"].curve_points  # though it reported more often
    assert all((sweep.folder / name).is_file() for name in ("figure.pdf", "table.tex", "curves.csv"))
    (log,) = sweep.folder.glob("runs/train/tiny/seed-32000/tensorboard/*")
    assert b"my_figure" in log.read_bytes()


def test_a_network_that_is_not_plain_is_told_why_at_its_first_report():
    with pytest.warns(UserWarning, match=r"197,257 weights, more than 150,000"):
        results = run_benchmark("mine.py:train:width=400", "out", **TINY | {"steps": 128})
    assert results.runs[0].network_class == "open" and "more than 150,000" in str(results)
    assert scat("verify out") == 0


def test_an_mlp_on_the_sorted_vector_is_plain_and_verifies():
    specs = ["mine.py:train:encoding=sorted", "mine.toml:network.encoding=sorted"]
    results = run_benchmark(specs, "out", **TINY | {"steps": 256})
    assert [run.network_class for run in results.runs] == ["plain"] * 2 and scat("verify out") == 0


def test_the_real_game_shows_what_a_best_response_and_a_bluffer_win(monkeypatch, capsys):
    """The champion is level with the task's rivals or ahead of them."""
    monkeypatch.setitem(TASKS, "heads-up-hand", TASKS["heads-up-hand"].model_copy(update={"games": 2_000}))
    monkeypatch.setattr(attack, "STEPS", 8_192)
    monkeypatch.setattr(attack, "GAMES", 2_000)
    results = run_benchmark("mine.py:bot:name=champion", "out", **TINY | {"tasks": "heads-up-hand"})
    (figure,), (run,) = results.figures, results.runs
    assert figure.value > 0 and figure.exploited.value >= -figure.worst.value
    assert figure.worst.value == run.against_bluffers["bluffer"] < -0.1
    assert "a best response wins" in str(results) and "exploited," in Path("out/report.csv").read_text()

    assert scat("verify out") == 0
    flattering = results.runs[0].model_copy(update={"exploited": 0.0})
    results.model_copy(update={"runs": [flattering]}).write()
    assert scat("verify out") == 1 and "it states exploited 0.0" in capsys.readouterr().out


def test_the_attack_learns_what_its_start_does_not_know(monkeypatch):
    monkeypatch.setattr(attack, "STEPS", 60_000)
    monkeypatch.setattr(attack, "GAMES", 4_000)
    monkeypatch.setattr(attack, "_STARTS", {"bluffer": 1})
    rules = TASKS["heads-up-hand"].rules
    start = evaluate("bluffer", "expert", rules, games=4_000).mean_reward
    assert attack.exploited(load("expert"), rules, 0) > start + 0.06


@pytest.mark.parametrize(("target", "least"), [("champion", 0.15), ("expert", 0.0)])
def test_the_attack_starts_both_with_and_without_bluffs(monkeypatch, target, least):
    monkeypatch.setattr(attack, "STEPS", 8_192)
    monkeypatch.setattr(attack, "GAMES", 8_000)
    assert attack.exploited(load(target), TASKS["heads-up-hand"].rules, 0) > least


@pytest.mark.parametrize("network_class", ["plain", "open"])
def test_the_default_baselines_fit_each_class(monkeypatch, network_class):
    names = set()

    def note_and_stop(jobs, *_, **__):
        names.update(job.title.split()[0] for job in jobs)
        raise KeyboardInterrupt

    monkeypatch.setattr("scat_agents.benchmark.sweep.run_jobs", note_and_stop)
    with pytest.raises(KeyboardInterrupt):
        run_benchmark(out="out", seeds=1, network_class=network_class)
    assert {"selfplay_ppo", "emagnet", "nfsp"} <= names and ("mmd_q" in names) == (network_class == "plain")


def test_each_variant_and_each_namesake_has_its_own_row():
    os.mkdir("other")
    Path("other/mine.py").write_text(MINE.replace('"greedy", fault', '"random", fault'))
    specs = "mine.py:bot other/mine.py:bot mine.py:bot:name=expert"
    assert scat(f"benchmark --algorithms {specs} --tasks tiny {SHORT} --out out") == 0
    assert scat(f"benchmark --algorithms mine.py:bot --set name=cautious --tasks tiny {SHORT} --out set") == 0
    rows = {row["algorithm"]: row["value"] for out in ("out", "set") for row in report_in(out)["figures"]}
    played = {"mine.py:bot": "greedy", "other/mine.py:bot": "random"}
    played |= {f"bot:name={name}": name for name in ("expert", "cautious")}
    assert rows == {row: pytest.approx(exploitability(name, "tiny")) for row, name in played.items()}


@pytest.mark.usefixtures("nothing_published")
def test_the_scoreboard_joins_runs_only_of_the_same_code_and_settings():
    for seed, (who, text) in enumerate({"a": MINE, "copy": MINE, "b": MINE + "# changed"}.items()):
        os.mkdir(who)
        Path(who, "mine.py").write_text(text)
        run_benchmark(f"{who}/mine.py:bot", f"{who}/out", **TINY, seed=seed)
    assert scat("scoreboard a/out copy/out b/out a/out/report.json") == 0
    page = Path("scoreboard.html").read_text("utf-8")
    rows = [line for line in page.replace("\n", "").split("<tr>") if line.startswith("<th>bot")]
    assert [row.partition("</th>")[0] for row in rows] == [f"<th>bot ({Path(who, 'out')})" for who in "ab"]
    assert ">2</td>" in rows[0] and ">1</td>" in rows[1]


@pytest.mark.usefixtures("nothing_published")
@pytest.mark.parametrize(("fault", "words"), [("own env", "not its task's"), ("idle", "took no step")])
def test_training_that_the_budget_does_not_count_is_not_ranked_and_does_not_verify(fault, words, capsys):
    results = run_benchmark([f"mine.py:bot:name=nash,fault={fault}", "mine.py:bot"], "out", **TINY)
    assert [figure.ranked for figure in results.figures] == [False, True]
    assert str(results).index("bot ") < str(results).index("bot:name=nash")
    assert scat("verify out") == 1 and words in capsys.readouterr().out
    assert scat("scoreboard out") == 0 and "not ranked" in Path("scoreboard.html").read_text("utf-8")


def test_runs_that_used_states_or_branching_are_marked():
    results = run_benchmark(["mine.py:bot:fault=aided", "mine.py:bot"], "out", **TINY)
    assert [run.used for run in results.runs] == [["branching", "states"], []]
    assert str(results).count("[sees states, branches]") == 1


def test_the_command_goes_on_after_a_failure_and_the_function_raises_it():
    specs = ["mine.py:bot:fault=raises", "mine.py:bot"]
    with pytest.raises(ValueError, match="it broke") as raised:
        run_benchmark(specs, "out", **TINY)
    assert isinstance(raised.value.__cause__, ArithmeticError)
    assert scat(f"benchmark --algorithms {' '.join(specs)} --tasks tiny {SHORT} --out out") == 1
    (failure,), (run,) = (report_in("out")[part] for part in ("failures", "runs"))
    assert (
        run["algorithm"] == "bot" and "mine.py" in Path("out", failure["folder"], "failure.txt").read_text()
    )


@pytest.mark.parametrize("number", [2, 15], ids=["Ctrl-C", "SIGTERM"])
def test_a_stopped_sweep_reports_what_it_measured_and_goes_on(number, monkeypatch, capsys):
    command = "benchmark --algorithms mine.py:bot --tasks tiny --steps 512 --seeds 3 --workers 0 --out out"
    monkeypatch.setenv("STOP_AT_SEED", "32001")
    monkeypatch.setenv("STOP_WITH", str(number))
    assert scat(command) == 130
    assert "0.2223" in capsys.readouterr().out and report_in("out")["unfinished"] == 2
    monkeypatch.setenv("STOP_AT_SEED", "32000")  # which is not run again
    assert scat(command) == 0 and len(report_in("out")["runs"]) == 3


def test_the_figures_are_printed_when_the_disk_is_full(monkeypatch, capsys):
    def replace(partial, file):
        if file.is_relative_to(Path("out").resolve()) and not file.name.startswith("scat-"):
            raise OSError(errno.ENOSPC, "No space left on device")
        os.replace(partial, file)

    monkeypatch.setattr(Path, "replace", replace)
    assert scat(f"benchmark --algorithms mine.py:bot --tasks tiny {SHORT} --out out") == 2
    printed = capsys.readouterr()
    assert "0.2223" in printed.out and "No space left" in printed.err


def test_other_settings_or_code_are_never_mixed_into_a_sweep():
    run_benchmark("mine.py:bot", "out", **TINY)
    before = Path("out/report.json").read_bytes()
    with pytest.raises(ValueError, match="steps = 512, not 1024"):
        run_benchmark("mine.py:bot", "out", **TINY | {"steps": 1024})
    Path("mine.py").write_text(MINE + "# changed")
    with pytest.raises(ValueError, match="has changed"):
        run_benchmark("mine.py:bot", "out", **TINY)
    assert Path("out/report.json").read_bytes() == before


def test_a_sweep_knows_a_file_by_the_modules_of_a_package_that_it_imports_and_no_others():
    files = {"mine.py": f"from kit.sizes import ONE\n{MINE}", "kit/__init__.py": "#"}
    files |= {"kit/sizes.py": "from . import base\nONE = 1", "kit/base.py": "ZERO = 0"}
    os.mkdir("kit")
    for name, text in (files | {"kit/plots.py": "UNUSED = 1"}).items():
        Path(name).write_bytes(text.encode())
    # As the folders of earlier releases have it.
    assert file_digest("mine.py:bot") == hashlib.sha256("".join(files.values()).encode()).hexdigest()[:16]


def test_an_imported_function_is_known_by_what_its_module_imports(tmp_path, monkeypatch):
    Path("sweep_entry.py").write_text(f"import sweep_sizes\n{MINE}")
    Path("sweep_sizes.py").write_text("WIDTH = 8")
    monkeypatch.syspath_prepend(tmp_path)
    function = importlib.import_module("sweep_entry").bot
    before = Algorithm.read(function, {}).digest
    assert Algorithm.read(function, {}).digest == before
    Path("sweep_sizes.py").write_text("WIDTH = 16")
    assert Algorithm.read(function, {}).digest != before


@pytest.mark.parametrize(
    ("spec", "settings"),
    [
        ("mmd:network={width=64},learning_rate=[.001, 0]", {}),
        ("mmd", {"network": {"width": np.int64(64)}, "learning_rate": np.array([0.001, 0])}),
        ("mmd", dict(map(setting, ["network={width=64}", "learning_rate=[.001, 0]"]))),
    ],
    ids=["after the name", "in Python", "by --set"],
)
def test_a_setting_means_the_same_however_it_is_given(spec, settings):
    config = Algorithm.read(spec, settings).config_for(TASKS["tiny"], "plain", 512, 0)
    assert (config.network.kind, config.network.width, config.ppo.learning_rate) == ("mlp", 64, (0.001, 0))


@pytest.mark.parametrize(
    ("spec", "settings", "words"),
    [
        ("plain.py:train:rate=8;size=2", {}, "'8;size=2' is not a number"),
        ("plain.py:train", dict([setting("rate=8,size=2")]), "'8,size=2' is not a number"),
        ("plain.py:train", {"rate": object()}, "a setting must be a number"),
        ("plain.py:train,rate=8", {}, "write it as"),
        ("plain.py:train:rate", {}, "write it as"),
        ("ppo:learning-rate=0.1", {}, "write it as"),
    ],
)
def test_a_mistyped_setting_is_refused_before_any_work(spec, settings, words):
    Path("plain.py").write_text("def train(task, steps, seed, report, rate=0.1, size=1): ...")
    with pytest.raises(ValueError, match=words):
        run_benchmark(spec, "out", settings=settings, **TINY)
    assert not Path("out").exists()


def test_functions_of_one_name_are_numbered_and_known_by_the_values_that_they_hold():
    def playing(name):
        def train(task, steps, seed, report):
            tables = task.all_seats(steps)
            tables.step(tables.reset().masks.argmax(axis=1))
            return name

        return train

    results = run_benchmark([playing("greedy"), playing("expert")], "out", **TINY)
    assert [(each.algorithm, round(each.value, 3)) for each in results.figures] == [
        ("train #1", 0.222),
        ("train #2", 0.094),
    ]
    assert run_benchmark([playing("greedy"), playing("expert")], "out", **TINY) == results
    with pytest.raises(ValueError, match="has changed"):
        run_benchmark([playing("expert"), playing("greedy")], "out", **TINY)


@pytest.mark.slow
def test_a_scripts_own_function_runs_on_workers_and_is_known_again():
    Path("script.py").write_text(
        MINE.replace("    return name", "    print('trained', flush=True)\n    return Odd()")
        + "from scat_agents import run_benchmark\n"
        + "print(run_benchmark(bot, 'out', tasks='tiny', steps=512, seeds=1, workers=1))\n"
    )
    first, second = (subprocess.check_output([sys.executable, "script.py"], text=True) for _ in range(2))
    assert "0.2223" in second and first == f"trained\n{second}"


def test_a_task_is_added_as_data_and_needs_no_references(monkeypatch):
    table = {"track": "full-game", "rules": {"num_players": 3, "episode": "hand"}, "rivals": ["greedy"]}
    monkeypatch.setitem(TASKS, "trio", Task(name="trio", games=60, **table))
    results = run_benchmark("mine.py:train", "out", **TINY | {"tasks": "trio", "steps": 128})
    assert results.figures[0].score is None and scat("verify out") == 0


def test_published_runs_are_shown_and_not_trained(capsys):
    assert scat("benchmark --suite 2 --quick --with-baselines --tasks tiny small --out out") == 0
    printed = capsys.readouterr().out
    assert "mmd_q (published)" in printed and "(the quick budget) for small\n" in printed
    assert not Path("out/runs").exists()


def test_the_adaptation_track_has_the_same_files_and_checks(capsys):
    command = f"benchmark --track Adaptation --quick --algorithms mine.py:knocker {SHORT} --seed 7 --out out"
    assert scat(f"{command} --agents mine.py:Odd") == 0
    (odd, run), (_, figure) = (report_in("out")[part] for part in ("runs", "figures"))
    assert odd["mean_return"]["value"] == pytest.approx(np.mean(odd["by_hand"]["test"]))
    assert odd["late"]["new"]["value"] == pytest.approx(np.mean(odd["by_hand"]["new"][10:]))
    assert odd["difference"]["value"] == pytest.approx(odd["value"] - odd["most_won"]["value"])
    assert figure["members"] == run["members"] and len(run["members"]) == 50
    assert "<b>" not in Path("out/report.html").read_text("utf-8")
    rows = csv.DictReader(Path("out/report.csv").read_text("utf-8").splitlines())
    assert "'=<b>_$x$" in {row["algorithm"] for row in rows}
    assert "gap closed" in Path("out/table.tex").read_text("utf-8")

    assert scat(f"{command} --agents greedy") == 0 and scat("verify out") == 0
    report = report_in("out")
    report["runs"][1]["members"]["champion"] += 0.1
    Path("out/report.json").write_text(json.dumps(report))
    assert scat("verify out") == 1 and "it states members" in capsys.readouterr().out


def better_figure(report, folder):
    report["runs"][0]["value"] -= 0.001


def better_reward(report, folder):
    report["runs"][-1]["against"]["champion"] += 0.02


def better_table(report, folder):
    report["figures"][0]["value"] -= 0.001


def easier_task(report, folder):
    report["tasks"][1]["rules"]["min_knock"] = 21


def one_run_as_two_seeds(report, folder):
    report["runs"].append(report["runs"][0] | {"seed": 1})


def other_weights(report, folder):
    weights = read_weights(file := folder / report["runs"][0]["weights"])
    arrays = {name: 2 * array for name, array in weights.arrays.items()}
    write_weights(dataclasses.replace(weights, arrays=arrays), file)


def other_weights_and_digest(report, folder):
    other_weights(report, folder)
    run = report["runs"][0]
    run["sha256"] = hashlib.sha256((folder / run["weights"]).read_bytes()).hexdigest()


def other_network(report, folder):
    assert scat(f"export champion {folder / 'champion.safetensors'}") == 0
    digest = hashlib.sha256((folder / "champion.safetensors").read_bytes()).hexdigest()
    report["runs"][-1] |= {"weights": "champion.safetensors", "sha256": digest}


def weights_elsewhere(report, folder):
    shutil.move(folder / report["runs"][0]["weights"], folder.parent / "weights.safetensors")
    report["runs"][0]["weights"] = "../weights.safetensors"


def no_weights(report, folder):
    report["runs"][0]["weights"] = None


@pytest.mark.parametrize(
    ("tamper", "words"),
    [
        (lambda report, folder: None, "the result holds"),
        (better_figure, "but its weights get"),
        (better_reward, "but its weights get"),
        (better_table, "do not follow from its runs"),
        (easier_task, "are not the suite's"),
        (one_run_as_two_seeds, "the same weights as seed 32000"),
        (other_weights, "is not the file that was scored"),
        (other_weights_and_digest, "but its weights get"),
        (other_network, "claims the plain class"),
        (weights_elsewhere, "there is no file"),
        (no_weights, "it has no exported weights"),
    ],
)
def test_a_result_holds_without_its_pickles_unless_it_was_changed(sweep, capsys, tamper, words):
    folder = shutil.copytree(sweep.folder, Path("sent"), ignore=shutil.ignore_patterns("*.zip"))
    tamper(report := report_in(folder), folder)
    (folder / "report.json").write_text(json.dumps(report), "utf-8-sig")
    assert scat("verify sent") == (words != "the result holds")
    assert words in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--suite 1", "suite 1 has been removed"),
        ("--tasks no-memory", "no-memory was a task of suite 1"),
        ("--track equilibrum", "did you mean 'equilibrium'"),
        ("--track full-game --tasks tiny", "which --track leaves out"),
        ("--quick --budget long", "does not go with"),
        ("--algorithms dqm", "did you mean 'dqn'"),
        ("--algorithms ppo ppo", "2 algorithms are called ppo"),
        ("--algorithms nowhere.py:train", "there is no file nowhere.py"),
        ("--algorithms mine.py:train:widht=3", "did you mean 'width'"),
        ("--algorithms mine.py:train ppo --set width=3", "'width'"),
        ("--algorithms ppo --set seed=3", "the suite sets seed"),
        ("--algorithms ppo:game.lives=1", "the suite sets game.lives"),
        ("--algorithms ppo:network.start_from=champion", "start from nothing"),
        ("--algorithms recurrent_ppo --track equilibrium", "recurrent_ppo skips tiny"),
        ("--algorithms ppo --tasks tiny --device cuda:99", "not available"),
        ("--with-baselines --steps 777", "no baselines are published"),
        ("--agents adaptive", "--agents needs --track adaptation"),
        ("--track adaptation --agents population:test", "is a population"),
        ("--track adaptation --agents nash", "nash"),
        ("--seeds 0", "--seeds must be"),
        ("--seed -1", "--seed must be"),
        ("--steps 0", "--steps must be"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(options, words, capsys):
    assert scat(f"benchmark {options}") == 2
    assert words in capsys.readouterr().err and not Path("runs").exists()
