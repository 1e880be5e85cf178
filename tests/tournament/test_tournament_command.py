"""`scat tournament`, from its arguments to its files."""

import csv
import json
import os
from html.parser import HTMLParser

import pytest

from scat_agents.commands import main
from scat_agents.evaluation import evaluate
from scat_env import Rules

REPORT_FILES = ("report.json", "report.csv", "report.html")


def tournament(folder, *arguments, workers=0):
    options = ["--games", "100", "--workers", str(workers), "--out", str(folder)]
    return main(["tournament", *options, *map(str, arguments)])


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def bot(file, name, move="view.legal_actions[0]"):
    file.write_text(f"import os\nclass Bot:\n    name = {name!r}\n    def act(self, view): return {move}\n")
    return f"{file}:Bot"


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.texts = set(), set()
        self.feed(file.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.texts.add(text)


def test_the_ladder_is_rated_in_order_and_a_cell_is_an_evaluation(tmp_path, capsys):
    assert tournament(tmp_path, "greedy", "random", "expert", "--games", 2000) == 0
    report = report_in(tmp_path)
    assert [rating["agent"] for rating in report["ratings"]] == ["expert", "greedy", "random"]
    for cell in report["results"]:
        alone = evaluate(cell["agent"], cell["against"], Rules(episode="hand"), games=2000, seed=cell["seed"])
        assert (cell["value"], cell["ci95"]) == (alone.mean_reward, list(alone.ci95))
    assert "transitive" in capsys.readouterr().out


@pytest.mark.slow
def test_neither_order_nor_workers_nor_a_later_entry_changes_the_report(tmp_path, capsys):
    assert tournament(tmp_path / "a", "greedy", "random", "expert", workers=2) == 0
    assert tournament(tmp_path / "b", "random", "expert") == 0
    assert tournament(tmp_path / "b", "expert", "random", "greedy") == 0
    assert "1 of 3 are already finished" in capsys.readouterr().err
    for name in REPORT_FILES:
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_at_a_larger_table_each_agent_sits_alone_in_turn(tmp_path):
    assert tournament(tmp_path, "greedy", "random", "--players", 3, "--episode", "match") == 0
    report = report_in(tmp_path)
    alone = {result["agent"]: result["value"] for result in report["results"]}
    best, worst = (rating["value"] for rating in report["ratings"])
    assert report["games"] == 102
    assert best - worst == pytest.approx((alone["greedy"] - alone["random"]) / 2)


def test_names_stay_text(tmp_path, capsys):
    names = ["<b>x</b>", "=1+1", "../../up\x1b[2J\n\ud800"]
    specs = [bot(tmp_path / f"bot{number}.py", name) for number, name in enumerate(names)]
    broken = bot(tmp_path / "broken.py", ' @SUM(1,"2")', "int('<script>')")
    assert tournament(tmp_path / "out", *specs, broken) == 1
    page = Page(tmp_path / "out" / "report.html")
    assert set(names[:2]) <= {text.partition(". ")[2] for text in page.texts}
    assert not {"b", "script"} & page.tags
    with (tmp_path / "out" / "report.csv").open(encoding="utf-8", newline="") as file:
        cells = {row["agent"] for row in csv.DictReader(file)}
    assert cells == {"<b>x</b>", "'=1+1", r"../../up\x1b[2J\n\ud800", '\' @SUM(1,"2")'}
    assert "\x1b" not in "".join(capsys.readouterr())
    assert [path.name for path in tmp_path.iterdir() if path.name.startswith("up")] == []


@pytest.mark.parametrize(("move", "words"), [("1 / 0", "ZeroDivisionError"), ("55", "55 (throw down)")])
def test_a_faulty_agent_is_reported_and_the_rest_are_rated(tmp_path, move, words):
    assert tournament(tmp_path / "out", "greedy", "random", bot(tmp_path / "bot.py", "bad", move)) == 1
    report = report_in(tmp_path / "out")
    assert ([rating["agent"] for rating in report["ratings"]], report["unrated"]) == (
        ["greedy", "random"],
        ["bad"],
    )
    assert len(report["failures"]) == 2
    for failure in report["failures"]:
        for part in ("agent 'bad'", words, "on move", f"evaluation with seed {failure['seed']}"):
            assert part in failure["message"]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import no_such_package", "no_such_package"),
        ("class Bot(", "SyntaxError"),
        ("raise SystemExit", "SystemExit"),
        ("class Other:\n    def act(self, view): pass", "'Bot'"),
        (
            "class Bot:\n    def act(self, view): pass\n    def check_rules(self, rules): 1 / 0",
            "ZeroDivision",
        ),
        ("class Bot:\n    trained_rules = 5\n    def act(self, view): pass", "must be a Rules"),
        (
            "class Bot:\n    name = property(lambda self: 1 / 0)\n    def act(self, view): pass",
            "ZeroDivision",
        ),
    ],
)
def test_an_agent_that_cannot_be_entered_is_named_and_left_out(tmp_path, capsys, code, words):
    (tmp_path / "bad.py").write_text(code)
    spec = f"{tmp_path / 'bad.py'}:Bot"
    assert tournament(tmp_path / "out", "greedy", spec, "random") == 1
    report = report_in(tmp_path / "out")
    assert (len(report["ratings"]), report["unrated"]) == (2, [spec])
    assert words in report["failures"][0]["message"] and words in capsys.readouterr().out


SILENT = """
import time
class Spins:
    def act(self, view):
        while True:
            try: sum(range(10**4))
            except Exception: pass
class Swallows:
    def act(self, view):
        try: time.sleep(999)
        except BaseException: return view.legal_actions[0]
class InABatch:
    def act_batch(self, views): time.sleep(999)
class WithState:
    def initial_state(self, rng): time.sleep(999)
    def act_with_states(self, views, states): pass
"""


@pytest.mark.parametrize("kind", ["Spins", "Swallows", "InABatch", "WithState"])
def test_an_agent_that_never_answers_is_waited_for_once(tmp_path, kind):
    (tmp_path / "silent.py").write_text(SILENT)
    spec = f"{tmp_path / 'silent.py'}:{kind}"
    assert tournament(tmp_path / "out", "greedy", spec, "random", "--move-seconds", 0.1) == 1
    report = report_in(tmp_path / "out")
    assert (len(report["ratings"]), report["unrated"], report["unplayed"]) == (2, [kind], 1)
    assert report["failures"][0]["message"] == f"agent '{kind}' gave no answer within 0.1 seconds"


@pytest.mark.slow
def test_an_agent_stuck_in_native_code_costs_only_its_worker(tmp_path):
    spec = bot(tmp_path / "bot.py", "stuck", "sum(__import__('itertools').count())")
    with (tmp_path / "bot.py").open("a") as file:
        file.write(f"if os.getpid() != {os.getpid()}:\n")
        file.write("    from scat_agents.evaluation.tournament import clock; clock._GRACE_SECONDS = 1")
    assert tournament(tmp_path / "out", "greedy", spec, "--move-seconds", 0.2, workers=1) == 1
    assert "worker process ended" in report_in(tmp_path / "out")["failures"][0]["message"]


def test_the_clock_changes_no_game(tmp_path):
    spec = bot(tmp_path / "bot.py", "mine", "view.legal_actions[view.turn % 2]")
    assert tournament(tmp_path / "out", spec, "population:new") == 0
    (cell,) = report_in(tmp_path / "out")["results"]
    assert cell["value"] == evaluate(spec, "population:new", games=100, seed=cell["seed"]).mean_reward


def test_sigterm_keeps_the_finished_pairings_and_rates_who_can_be(tmp_path, capsys):
    spec = bot(tmp_path / "bot.py", "last", "os.kill(os.getpid(), 15)")
    assert tournament(tmp_path / "out", "expert", "greedy", spec) == 130
    report = report_in(tmp_path / "out")
    assert ([rating["agent"] for rating in report["ratings"]], report["unplayed"]) == (
        ["expert", "greedy"],
        2,
    )
    assert "not played: 2" in capsys.readouterr().out


@pytest.mark.slow
def test_an_agent_that_ends_its_process_costs_only_its_own_pairings(tmp_path):
    crasher = bot(tmp_path / "bot.py", "crasher", "os._exit(7)")
    assert tournament(tmp_path / "out", "greedy", "random", crasher, workers=1) == 1
    report = report_in(tmp_path / "out")
    assert (len(report["ratings"]), report["unrated"]) == (2, ["crasher"])
    assert "exit code 7" in report["failures"][0]["message"]


def test_a_report_is_written_even_when_nobody_can_be_rated(tmp_path):
    assert tournament(tmp_path / "out", "greedy", bot(tmp_path / "bot.py", "bad", "None")) == 1
    assert report_in(tmp_path / "out")["ratings"] == []
    assert "Failures" in Page(tmp_path / "out" / "report.html").texts


def test_agents_of_one_name_go_by_their_files(tmp_path):
    specs = [bot(tmp_path / name, "twin") for name in ("a.py", "b.py")]
    assert tournament(tmp_path / "out", *specs) == 0
    assert [agent["name"] for agent in report_in(tmp_path / "out")["agents"]] == specs


def test_results_are_never_mixed_with_those_of_other_settings(tmp_path, capsys):
    spec, out = bot(tmp_path / "bot.py", "mine"), tmp_path / "out"
    assert tournament(out, "greedy", spec) == 0
    before = (out / "report.json").read_bytes()
    assert tournament(out, "greedy", spec, "--games", 200) == 2
    assert "games = 100, not 200" in capsys.readouterr().err
    changed = bot(tmp_path / "bot.py", "mine", "view.legal_actions[-1]")
    assert tournament(out, "greedy", changed, "--players", 3) == 2
    assert "num_players = 2, not 3" in capsys.readouterr().err
    assert (out / "report.json").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("greedy", "at least two agents"),
        ("greedy greedy", "greedy is entered 2 times"),
        ("greedy exprt", "did you mean 'expert'"),
        ("greedy expert --games 5", "--games must be a whole number from 100"),
        ("greedy expert --seed -1", "--seed must be"),
        ("greedy expert --move-seconds nan", "--move-seconds must be"),
        ("greedy expert --players 10", "num_players must be"),
        ("greedy expert --workers -1", "--workers must be"),
        ("greedy expert --ray auto", "--workers does not go with --ray"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, capsys, arguments, words):
    assert tournament(tmp_path / "out", *arguments.split()) == 2
    assert words in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
