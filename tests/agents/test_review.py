"""`scat review`: what its costs mean, what it reads, and what it leaves alone."""

import json
from itertools import combinations, islice, permutations, product
from pathlib import Path

import numpy as np
import pytest

from scat_agents import load
from scat_agents.beliefs import RivalModel, move_values
from scat_agents.commands import main
from scat_agents.evaluation import evaluate
from scat_agents.evaluation.review.judge import Judge
from scat_agents.exact import best_response
from scat_agents.scripted import GreedyAgent
from scat_env import DRAW_STOCK, KNOCK, SMALL_GAMES, TAKE_DISCARD, Game, Rules
from scat_env.records import decisions, read_records
from scat_env.records.files import RecordFile
from scat_env.records.record import record_of

HAND = Rules(episode="hand")


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def review(arguments):
    assert main(["review", *arguments.split(), "--out", "out"]) == 0
    return json.loads(Path("out/report.json").read_text())


def test_over_all_deals_the_costs_add_up_to_the_exact_loss():
    rules, agent, rival = SMALL_GAMES["tiny"], load("greedy:knock_at=12"), load("expert")
    views, played, returns = [], [], []
    for first in combinations(rules.deck, 3):
        rest = [card for card in rules.deck if card not in first]
        for (*second, upcard), seat in product(permutations(rest, 4), range(2)):
            if second != sorted(second):
                continue
            game = Game(rules, 0, {"dealer": 0, "deck": [*np.ravel([first, second], "F"), upcard]})
            while game.to_move is not None:  # the stock is one card, so the deal settles everything
                view = game.view(game.to_move)
                game.step(action := (agent if view.seat == seat else rival).act(view))
                if view.seat == seat:
                    views.append(view)
                    played.append(view.legal_actions.index(action))
            returns.append(game.returns[seat])
    costs = [lives.max() - lives[played[place]] for place, (lives, *_) in Judge(rules, rival).values(views)]
    loss = best_response(rival, rules).value - np.mean(returns)
    assert loss > 0.05 and sum(costs) / len(returns) == pytest.approx(loss, abs=1e-9)


def test_the_totals_are_those_of_the_decisions():
    report = review("random --against greedy --game tiny --games 100")
    assert report["exact"] and report["ci95"][0] < report["cost_per_hand"] < report["ci95"][1]
    total = sum(decision["cost"] for decision in report["decisions"])
    assert report["cost_per_hand"] == pytest.approx(total / 100)
    assert sum(kind["total_cost"] for kind in report["by_kind"].values()) == pytest.approx(total)
    assert report["blunders"][0]["cost"] == max(decision["cost"] for decision in report["decisions"])


@pytest.mark.parametrize("model", ["greedy", "nash"])
def test_exact_values_agree_with_an_enumeration_over_beliefs(model):
    rules, views = SMALL_GAMES["small"], []
    for seed in range(12):  # played at random, so the model is often surprised
        deck = [*np.random.default_rng(seed).permutation(rules.deck[1:])]
        game = Game(rules, seed, {"deck": [*deck[:6], rules.deck[0]]})
        while game.to_move is not None:
            views.append(game.view(game.to_move))
            game.step(np.random.default_rng([seed, len(views)]).choice(game.legal_actions))
    views = [view for view in views if len(view.legal_actions) > 1]
    enumerated = move_values(views, RivalModel(model, noise=1e-6))
    for place, values in Judge(rules, load(model)).values(views):
        assert values.lives == pytest.approx(enumerated[place].values, abs=1e-3)


def test_a_search_finds_the_blunder_in_a_record():
    seed = next(seed for seed in range(99) if Game(HAND, seed).to_move == 0 and weak(Game(HAND, seed)))
    game = Game(HAND, seed)
    actions = [KNOCK, TAKE_DISCARD, game.cards[1][0]]
    RecordFile("games.jsonl").add([record_of(HAND, seed, actions, ["Ann", "greedy"])])
    report = review("games.jsonl --budget 50")
    assert (report["player"], report["exact"]) == ("Ann", False)
    assert report["judges"][0]["model"] == "grandmaster:temperature=1"
    (blunder,) = report["blunders"]
    assert (blunder["kind"], blunder["played"], blunder["move"]) == ("knock", "knock", 1)
    assert blunder["cost"] > 1 and report["ci95"] == [None, None]
    assert 1 < report["behind_adviser"]["total_cost"] <= blunder["cost"]


def test_grandmaster_is_not_behind_its_own_moves():
    report = review("grandmaster:temperature=0 --against greedy --model greedy --games 2 --budget 20")
    assert report["decisions"] and report["behind_adviser"]["total_cost"] == 0


def weak(game):
    return len({card // 13 for card in game.cards[0]}) == 3 and all(card % 13 for card in game.cards[0])


def test_records_are_judged_as_the_agent_that_played_them():
    evaluate("greedy", "nash", "tiny", games=40, record="games.jsonl")
    Path("saved.LOG").write_text(Path("games.jsonl").read_text(), encoding="utf-16", newline="\r\n")
    assert review("saved.LOG") == review("greedy --game tiny --games 40")
    assert review("games.jsonl --player nash --games 5")["games"] == 5


def test_matches_larger_tables_and_games_broken_off():
    rules = Rules(num_players=3, ranks="A 8 9 10", lives=1, free_ride=False, throw_down=True, max_turns=4)
    evaluate("random", "greedy", rules, games=3, record="games.jsonl")
    RecordFile("games.jsonl").add([record_of(HAND, 2, [DRAW_STOCK], ["random", "random"])])
    report = review("games.jsonl --budget 10 --model greedy")
    asked = [
        view
        for record in read_records("games.jsonl")
        for view, _ in decisions(record)
        if record.players[view.seat] == "random" and len(view.legal_actions) > 1
    ]
    assert len(report["decisions"]) == len(asked) and len(report["judges"]) == 2


@pytest.mark.parametrize("game", ["--episode match", "--hands 7", "--hands 1000"])
def test_a_review_is_sized_in_hands(game):
    report = review(f"greedy --against expert --game tiny {game} --size 30")
    assert report["hands"] == 30 and None not in report["ci95"]
    evaluate(
        "greedy", "expert", Rules(**report["judges"][0]["rules"]), games=report["games"], record="g.jsonl"
    )
    assert review("g.jsonl --size 30") == report


def test_a_row_with_no_mistake_has_an_interval_with_width():
    report = review("greedy --game tiny --size 10")
    rows = [row["ci95"] for row in report["by_kind"].values() if not row["mistakes"]]
    assert rows and all(low == 0 < high for low, high in rows)


@pytest.mark.parametrize("together", [True, False])
def test_namesakes_are_not_mixed(together):
    for folder, place in (("v1", 0), ("v2", -1)):
        Path(folder).mkdir()
        Path(folder, "bot.py").write_text(
            f"class Bot:\n    def act(self, view): return view.legal_actions[{place}]"
        )
    one, other = "v1/bot.py:Bot", "v2/bot.py:Bot"
    for agent, rival in [(one, other)] if together else [(one, "greedy"), (other, "greedy")]:
        evaluate(agent, rival, "tiny", games=10, record="games.jsonl")
    first, second = review("games.jsonl"), review(f"games.jsonl --player {other}")
    assert (first["player"], first["hands"], second["player"], second["hands"]) == (one, 10, other, 10)
    assert "knock" in {each["played"] for each in second["decisions"]} - {
        each["played"] for each in first["decisions"]
    }


def test_objects_of_one_name_are_numbered_in_figures_and_records():
    result = evaluate(GreedyAgent(), GreedyAgent(knock_at=12), "tiny", games=2, record="games.jsonl")
    assert (
        next(read_records("games.jsonl")).players == (result.agent, result.against) == ("greedy", "greedy #2")
    )


@pytest.mark.parametrize(("game", "has_interval"), [("--budget 4", True), ("--game tiny", False)])
def test_a_stopped_review_reports_its_whole_hands(monkeypatch, game, has_interval):
    command, real = f"greedy --against greedy --model greedy {game} --size 12", Judge.values
    whole = review(command)["decisions"]

    def stopped(*arguments):
        yield from islice(real(*arguments), len(whole) // 2)
        raise KeyboardInterrupt

    monkeypatch.setattr(Judge, "values", stopped)
    assert main(["review", *command.split(), "--out", "cut"]) == 130 and Path("cut/report.html").exists()
    cut = json.loads(Path("cut/report.json").read_text())
    games = {decision["game"] for decision in cut["decisions"]}
    assert 0 < cut["hands"] < 12 and cut["decisions"] == [each for each in whole if each["game"] in games]
    assert (None not in cut["ci95"]) == has_interval


def test_the_games_before_an_agents_error_are_reviewed(capsys):
    Path("bot.py").write_text(
        "left = [0] * 150\nclass Bot:\n    def act(self, view): return view.legal_actions[left.pop()]"
    )
    assert main(["review", "bot.py:Bot", "--game", "tiny", "--out", "out"]) == 2
    printed = capsys.readouterr()
    assert "cost in lives" in printed.out and "IndexError" in printed.err


def test_a_name_in_a_record_is_never_loaded():
    Path("bot.py").write_text("open('ran', 'w')")
    rules = SMALL_GAMES["tiny"]
    RecordFile("games.jsonl").add([record_of(rules, 1, [], ["Ann", "bot.py:Bot"])])
    assert review("games.jsonl")["judges"][0]["model"] == "nash" and not Path("ran").exists()


def test_a_rival_with_state_gets_a_stand_in():
    Path("bot.py").write_text(
        "class Bot:\n    moves = 0\n    def act(self, view):\n"
        "        self.moves += 1\n        return view.legal_actions[0]"
    )
    with pytest.warns(UserWarning, match="taken to play like nash"):
        assert review("bot.py:Bot --against bot.py:Bot --game tiny --games 4")["hands"] == 4


def test_a_series_and_rivals_that_cannot_be_their_own_model():
    assert review("greedy --against counter --game tiny --hands 2 --games 2")["hands"] == 4
    with pytest.warns(UserWarning, match="taken to play like nash"):
        review("greedy --against population:new --game tiny --games 2")
    evaluate("greedy", "counter", "tiny", games=2, record="games.jsonl")
    assert review("games.jsonl")["judges"][0]["model"] == "nash"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.jsonl", "no record file"),
        ("empty.jsonl", "holds no games"),
        ("games.jsonl --player gredy", "did you mean 'greedy'"),
        ("games.jsonl --against expert", "--against is for an agent"),
        ("greedy --player Ann", "--player is for a file of records"),
        ("greedy --games 0", "games"),
        ("greedy --budget 1", "budget"),
        ("greedy --out games.jsonl", "needs a folder"),
        ("greedy --size 100001", "--size must be"),
        ("greedy --hands 50 --games 2001", "limit of 100,000 hands"),
    ],
)
def test_bad_input_is_refused(arguments, message, capsys):
    evaluate("greedy", "nash", "tiny", games=2, record="games.jsonl")
    Path("empty.jsonl").touch()
    assert main(["review", *arguments.split()]) == 2 and message in capsys.readouterr().err
