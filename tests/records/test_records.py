"""Records hold the games that were played, and read back as they were."""

import copy
import json
import random

import gymnasium as gym
import numpy as np
import pytest

from scat_agents import load
from scat_agents.evaluation import evaluate
from scat_env import DRAW_STOCK, KNOCK, PASS, THROW_DOWN, Game, Rules
from scat_env.records import read_records, trajectory
from scat_env.records.files import RecordFile, parse_line, record_line
from scat_env.records.record import record_of
from scat_env.records.replay import replay

# Written out, and so independent of the random streams: format 1 must always read this.
MATCH = {
    "format": 1,
    "players": ["Ann", "Zoë"],
    "finished": True,
    "returns": [1, -1],
    "rules": {"lives": 1},
    "hands": [
        {
            "dealer": 1,
            "cards": [["KS", "QS", "9S"], ["2H", "3D", "4C"]],
            "upcard": "7H",
            "moves": [[0, "knock"], [1, "draw", "5H"], [1, "discard", "3D"]],
            "losses": [0, 1],
        },
        {
            "dealer": 0,
            "cards": [["AH", "KH", "2C"], ["2S", "3S", "9D"]],
            "upcard": "4S",
            "moves": [[1, "take", "4S"], [1, "discard", "9D"], [0, "draw", "10H"], [0, "discard", "2C"]],
            "losses": [0, 1],
        },
    ],
}
VARIED_RULES = [
    Rules(),
    Rules(num_players=9, lives=1, reward="lives", stand_pat=True),
    Rules(num_players=3, throw_down=True, three_of_a_kind=30.5, free_ride=False, max_turns=6),
    Rules(num_players=3, ranks="A 9 10 J Q K", suits=2, stock_out="reshuffle", throw_down=True),
    Rules(num_players=4, ranks="A 10 J K", stock_out="redeal", episode="hand", min_knock=21),
]
EACH_RULES = pytest.mark.parametrize("rules", VARIED_RULES, ids=range(len(VARIED_RULES)))


def read(tmp_path, content):
    path = tmp_path / "games.jsonl"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_records(path))


def random_game(rules, seed, most_moves=None):
    """The actions, and after each the view of the seat that is to move."""
    game, chance, actions, views = Game(rules, seed), random.Random(seed), [], []
    while game.to_move is not None and len(actions) != most_moves:
        views.append(game.view(game.to_move))
        weights = [0.1 if action in (KNOCK, THROW_DOWN) else 1 for action in game.legal_actions]
        actions += chance.choices(game.legal_actions, weights)
        game.step(actions[-1])
    return actions, views


@EACH_RULES
@pytest.mark.parametrize(("seed", "most_moves"), [(1, None), (2, None), (3, 0), (4, 9), (5, 40)])
def test_a_game_reads_back_as_it_was_played(tmp_path, rules, seed, most_moves):
    actions, views = random_game(rules, seed, most_moves)
    record = record_of(rules, seed, actions, ["a"] * rules.num_players)
    assert read(tmp_path, record_line(record)) == [record]
    again = [game.view(game.to_move) for game, _, ends_hand in replay(record) if not ends_hand]
    assert [view.observation().tobytes() for view in again[: len(views)]] == [
        view.observation().tobytes() for view in views
    ]


class Logged:
    """A random player whose copies all write to one list."""

    def __init__(self, actions):
        self.actions = actions

    def __deepcopy__(self, memo):
        return self

    def act(self, view):
        self.actions.append(random.Random(len(self.actions)).choice(view.legal_actions))
        return self.actions[-1]


@EACH_RULES
@pytest.mark.parametrize("memory", [True, False])
def test_a_trajectory_is_what_gymnasium_gave_the_learner(rules, memory):
    for seed in range(6):
        actions = []
        player = Logged(actions)
        env = gym.make("Scat-v0", opponents=player, memory=memory, **vars(rules)).unwrapped
        (observation, info), steps, terminated = env.reset(seed=seed), [], False
        while not terminated:
            forced = env.view().to_move != 0
            action, mask = PASS if forced else player.act(env.view()), info["action_mask"]
            following, reward, terminated, _, info = env.step(action)
            steps.append((observation, mask, action, reward, following, terminated))
            observation = following
        found = trajectory(record_of(rules, seed, actions, ["a"] * rules.num_players), 0, memory=memory)
        for column, expected in zip(found, zip(*steps, strict=True), strict=True):
            np.testing.assert_allclose(column, expected, atol=1e-9)


@EACH_RULES
def test_each_seats_rewards_add_up_to_its_return(rules):
    record = record_of(rules, 7, random_game(rules, 7)[0], ["a"] * rules.num_players)
    for seat in range(rules.num_players):
        steps = trajectory(record, seat)
        assert steps.rewards.sum() == pytest.approx(record.returns[seat])
        assert steps.terminated.nonzero()[0].tolist() == [len(steps.actions) - 1]
        assert steps.masks[np.arange(len(steps.actions)), steps.actions].all()


def test_a_broken_off_game_gives_only_the_moves_whose_outcome_was_seen():
    rules, mover = Rules(), Game(Rules(), 0).to_move
    record = record_of(rules, 0, [DRAW_STOCK], ["a", "b"])
    assert [len(column) for column in trajectory(record, mover)] == [1] * 6
    assert [len(column) for column in trajectory(record, 1 - mover)] == [0] * 6
    assert not trajectory(record, mover).terminated.any()


class Moody:
    """Keeps state, and draws on its own generator."""

    def reset(self, rng):
        self.rng = rng

    def act(self, view):
        return self.rng.choice(view.legal_actions)


@pytest.mark.parametrize("episode", ["hand", "match"])
def test_recording_an_evaluation_holds_its_games_and_changes_none(tmp_path, monkeypatch, episode):
    monkeypatch.setattr("scat_agents.evaluation.arena._TABLES", 12)
    rules, table = Rules(num_players=3, episode=episode, lives=1), [load("random"), Moody()]
    recorded = evaluate(
        "expert", table, rules, games=30, threads=2, record=RecordFile(tmp_path / "games.jsonl")
    )
    assert recorded == evaluate("expert", table, rules, games=30, threads=2)
    records = list(read_records(tmp_path / "games.jsonl"))
    assert [record.players.index("expert") for record in records] == [0, 1, 2] * 10
    returns = [record.returns[record.players.index("expert")] for record in records]
    assert np.mean(returns) == pytest.approx(recorded.mean_reward)


def changed(*path, to):
    game = container = copy.deepcopy(MATCH)
    for key in path[:-1]:
        container = container[key]
    container[path[-1]] = to
    return json.dumps(game)


def with_move(hand, number, move):
    return changed("hands", hand - 1, "moves", number - 1, to=move)


FIRST, SECOND = MATCH["hands"]
DAMAGE = {
    r", hand 2, move 2 \(seat 1: discard 4S\): that is illegal.*discard 9D": with_move(
        2, 2, [1, "discard", "4S"]
    ),
    r", hand 1, move 2 \(seat 1: knock\): that is illegal": with_move(1, 2, [1, "knock"]),
    r", hand 1, move 2 \(seat 1: draw KS\): KS is not in the stock": with_move(1, 2, [1, "draw", "KS"]),
    r", hand 2, move 1 \(seat 1: take 5S\): the top discard is 4S": with_move(2, 1, [1, "take", "5S"]),
    r", hand 1, move 1 \(seat 1: knock\): it is seat 0's move": with_move(1, 1, [1, "knock"]),
    ", hand 1, move 1: unknown move 'knok'; did you mean 'knock'": with_move(1, 1, [0, "knok"]),
    ", hand 1, move 2: 'draw' needs a card": with_move(1, 2, [1, "draw"]),
    ", hand 2, move 3: '1H' is not a card": with_move(2, 3, [0, "draw", "1H"]),
    ", hand 1, move 3: it is missing": changed("hands", 0, "moves", to=FIRST["moves"][:2]),
    ", hand 1, move 4 .*already over": changed("hands", 0, "moves", to=[*FIRST["moves"], [1, "knock"]]),
    ", hand 2: KH is dealt twice": changed("hands", 1, "upcard", to="KH"),
    ", hand 1: 3D is not in this deck": changed("rules", "suits", to=2),
    ", hand 2: seat 0 is dealt 3 cards, not 0": changed("hands", 1, "cards", 0, to=[]),
    ", hand 2: it is seat 0's deal": changed("hands", 1, "dealer", to=1),
    r", hand 1: losses is \[1, 0\], but the moves give \[0, 1\]": changed("hands", 0, "losses", to=[1, 0]),
    ", hand 3: the game is already over": changed("hands", to=[FIRST, SECOND, FIRST]),
    ": finished is true, but the game is not over": changed("hands", to=[FIRST]),
    ": finished is false": changed("finished", to=False),
    ": returns is": changed("returns", to=[-1, 1]),
    ": it has format 2, but this scat-env reads format 1": changed("format", to=2),
    ": unknown option 'live'": changed("rules", "live", to=1),
    ": 'Format' is given twice": json.dumps(MATCH | {"Format": 1}),
    ": a game record needs 'format'": "{}",
    ": not JSON": json.dumps(MATCH)[:200],
    ": not a game record": "[" * 100_000,
}


@pytest.mark.parametrize("message", DAMAGE, ids=range(len(DAMAGE)))
def test_damage_is_named_with_its_line_and_move(tmp_path, message):
    with pytest.raises(ValueError, match=f"games.jsonl, line 3{message}"):
        read(tmp_path, f"{json.dumps(MATCH)}\n\n{DAMAGE[message]}\n")


def paths_in(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from paths_in(value[key], (*path, key))


@pytest.mark.parametrize("junk", [None, "x", -2, 2.5, 10**400, float("nan"), [[]], {"a": []}], ids=range(8))
def test_a_wrong_value_anywhere_is_refused_in_words(tmp_path, junk):
    for path in paths_in(MATCH):
        if not (junk == "x" and path[:-1] == ("players",)):
            with pytest.raises(ValueError, match="line 1"):
                read(tmp_path, changed(*path, to=junk))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig") * 2,
        lambda text: (text * 2).encode("utf-16"),
        lambda text: (text * 2).replace("\n", "\r\n"),
        lambda text: (text * 2).replace("\n", "\r"),
        lambda text: f"\n  {text} \n\n{text.strip()}",
        lambda text: 2 * text.replace('"moves"', '"Moves"').replace("knock", "KNOCK").replace("10H", "t♥"),
        lambda text: 2 * text.replace('"format"', '"note": "mine", "format"'),
    ],
    ids=["joined BOMs", "UTF-16", "CRLF", "CR", "blank lines", "letter case", "own keys"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, save):
    text = json.dumps(MATCH, ensure_ascii=False) + "\n"
    assert read(tmp_path, save(text)) == [parse_line(text, "clean")] * 2


def test_a_legacy_encoding_is_refused_rather_than_misread(tmp_path):
    with pytest.raises(ValueError, match="line 1: not UTF-8"):
        read(tmp_path, json.dumps(MATCH, ensure_ascii=False).encode("cp1252"))


def test_games_are_added_after_those_in_the_file(tmp_path):
    (record,) = read(tmp_path, json.dumps(MATCH))  # with no newline at its end
    RecordFile(tmp_path / "games.jsonl").add([record])
    assert list(read_records(tmp_path / "games.jsonl")) == [record] * 2


@pytest.mark.parametrize(
    "content", [b"my notes\n", b"\xff\x00\x89", json.dumps(MATCH).encode("utf-16")], ids=range(3)
)
def test_games_are_not_added_to_any_other_file(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ValueError, match="cannot add games"):
        RecordFile(tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == content
