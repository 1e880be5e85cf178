"""Scat as an OpenSpiel game."""

import pickle
import random
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python import rl_environment  # noqa: E402
from open_spiel.python.algorithms import generate_playthrough, ismcts, mcts  # noqa: E402
from open_spiel.python.algorithms.best_response import BestResponsePolicy  # noqa: E402
from open_spiel.python.observation import make_observation  # noqa: E402
from stable_baselines3 import PPO  # noqa: E402

from scat_agents.exact import exploitability  # noqa: E402
from scat_agents.networks import NetworkAgent  # noqa: E402
from scat_env import DRAW_STOCK, KNOCK, SMALL_GAMES, THROW_DOWN, parse_card  # noqa: E402
from scat_env.openspiel import AgentPolicy  # noqa: E402

GAMES = [
    "scat",
    "scat_tiny",
    "scat_small",
    "scat(players=9,max_turns=1)",
    "scat_medium(players=3,throw_down=True,three_of_a_kind=30.5,max_turns=9)",
    "scat_small(stock_out=reshuffle,max_turns=20,min_knock=21)",
]


def played(name, *steps):
    state = pyspiel.load_game(name).new_initial_state()
    for step in steps:
        for action in map(parse_card, step.split()) if isinstance(step, str) else [step]:
            state.apply_action(action)
    return state


@pytest.mark.parametrize("name", GAMES)
def test_random_sim_test_passes(name):
    pyspiel.random_sim_test(pyspiel.load_game(name), num_sims=10, serialize=True, verbose=False)


class Pruned(AgentPolicy):
    """Spares OpenSpiel the moves that are never made, and asks each question once."""

    def __init__(self, game, agent):
        super().__init__(game, agent)
        self.answers = {}

    def action_probabilities(self, state, player_id=None):
        key = state.information_state_string()
        if key not in self.answers:
            self.answers[key] = super().action_probabilities(state)
        return {action: chance for action, chance in self.answers[key].items() if chance}


def sampling_network():
    """In double precision: OpenSpiel asks for one view at a time, and rounding varies with the batch."""
    policy = PPO("MlpPolicy", "ScatTiny-v0", seed=0, device="cpu").policy.double()
    policy.features_extractor.register_forward_hook(lambda layer, given, features: features.double())
    return NetworkAgent(policy, temperature=0.01)


@pytest.mark.parametrize(
    "make",
    [lambda: "expert", pytest.param(sampling_network, marks=pytest.mark.slow)],
    ids=["expert", "network"],
)
def test_its_exploitability_is_ours(make):
    game, agent = pyspiel.load_game("scat_tiny(max_turns=1,dealer=1)"), make()
    policy = Pruned(game, agent)
    values = [BestResponsePolicy(game, seat, policy).value(game.new_initial_state()) for seat in (0, 1)]
    assert np.mean(values) == pytest.approx(exploitability(agent, game.rules), abs=1e-9)


def test_the_small_games_are_the_same_games_even_after_pickling():
    for name, rules in SMALL_GAMES.items():
        assert pickle.loads(pickle.dumps(pyspiel.load_game(f"scat_{name}"))).rules == rules


def test_a_seat_recalls_what_it_drew_and_its_rival_never_learns():
    """Either way seat 0 ends with the same cards, having thrown the same one."""
    kept = played("scat(dealer=1)", "2S 3S 4S", "2H 3H 4H", "9D", DRAW_STOCK, "5S", "2S")
    thrown = played("scat(dealer=1)", "3S 4S 5S", "2H 3H 4H", "9D", DRAW_STOCK, "2S", "2S")
    assert kept.view(0) == thrown.view(0)
    assert kept.observation_tensor(0) == thrown.observation_tensor(0)
    for sight in (pyspiel.State.information_state_string, pyspiel.State.information_state_tensor):
        assert sight(kept, 0) != sight(thrown, 0)
        assert sight(kept, 1) == sight(thrown, 1)


@pytest.mark.parametrize(
    ("public", "private", "seen"),
    [
        (True, "NONE", {"9D"}),
        (True, "ALL_PLAYERS", {"9D", "2S", "5S", "2H"}),
        (False, "SINGLE_PLAYER", {"2S", "5S"}),
        (False, "NONE", set()),
    ],
)
def test_each_kind_of_observer_sees_its_own_cards(public, private, seen):
    state = played("scat(dealer=1)", "2S 3S 4S", "2H 3H 4H", "9D", DRAW_STOCK, "5S")
    kind = pyspiel.IIGObservationType(public, True, getattr(pyspiel.PrivateInfoType, private))
    text = make_observation(state.get_game(), kind).string_from(state, 0)
    assert {card for card in ("9D", "2S", "5S", "2H") if card in text} == seen


@pytest.mark.parametrize("name", ["scat_tiny", "scat_tiny(stand_pat=True,min_knock=21,throw_down=True)"])
def test_one_observation_string_means_one_tensor_and_one_set_of_legal_actions(name):
    rng, game, seen, met = random.Random(0), pyspiel.load_game(name), {}, 0
    for _ in range(400):
        state = game.new_initial_state()
        while not state.is_terminal():
            if not state.is_chance_node():
                sight, met = (state.observation_tensor(), state.legal_actions()), met + 1
                assert seen.setdefault(state.observation_string(), sight) == sight
            state.apply_action(rng.choice(state.legal_actions()))
    assert len(seen) < met


def test_the_observation_string_tells_which_card_was_just_taken():
    one = played("scat_tiny", 0, 0, 8, 19, 6, 13, 21, 15, 53, 21, 54, 53)
    other = played("scat_tiny", 0, 0, 2, 19, 6, 13, 15, 21, 53, 15, 54, 53)
    assert one.legal_actions() != other.legal_actions()
    assert one.observation_string() != other.observation_string()


def test_openspiel_can_record_a_playthrough():
    assert "IsTerminal() = True" in generate_playthrough.playthrough("scat_tiny", None, seed=1)


def test_the_learners_environment_plays_a_hand():
    env, rng = rl_environment.Environment("scat", players=3), random.Random(0)
    env.seed(0)
    step = env.reset()
    while not step.last():
        step = env.step([rng.choice(step.observations["legal_actions"][step.current_player()])])
    assert sum(step.rewards) == pytest.approx(0)
    assert min(step.rewards) < 0


def test_cards_are_hidden_from_their_holder_until_all_have_passed():
    one, other = (
        played("scat(dealer=1,throw_down=True)", hand, "2H 3H 4H 9D") for hand in ("2S 3S 4S", "5S 6S 7S")
    )
    assert one.information_state_string(0) == other.information_state_string(0)
    assert one.information_state_tensor(0) == other.information_state_tensor(0)


@pytest.mark.parametrize("name", GAMES)
def test_resampling_changes_only_what_the_seat_cannot_know(name):
    rng, changed = random.Random(0), 0
    for _ in range(4):
        state = pyspiel.load_game(name).new_initial_state()
        while not state.is_terminal():
            state.apply_action(rng.choice([a for a in state.legal_actions() if a != THROW_DOWN]))
            if not state.is_chance_node() and rng.random() < 0.5:
                seat = rng.randrange(2) if state.is_terminal() else state.current_player()
                other = state.resample_from_infostate(seat, rng.random)
                assert other.view(seat) == state.view(seat)
                assert other.information_state_tensor(seat) == state.information_state_tensor(seat)
                changed += other.history() != state.history()
    assert changed


def test_resampling_is_even_and_knows_that_nobody_has_31():
    state = played("scat_small(dealer=1,suits=2)", "9S 10S KS", "AS AH 9H", "KH", KNOCK)
    possible = played("scat_small(dealer=1,suits=2)", "9S 10S KS", "AH 9H 10H", "KH", KNOCK)
    rng = random.Random(0)
    # Seat 0 holds three of four unseen cards. In the second deal, one of the four hands would be 31.
    for shown, hands in ((state, 4), (possible, 3)):
        counts = Counter(shown.resample_from_infostate(1, rng.random).view(0).hand for _ in range(400))
        assert list(counts.values()) == pytest.approx([400 / hands] * hands, abs=30)


def test_ismcts_takes_the_card_that_makes_31():
    state = played("scat(dealer=1)", "AS KS 2H", "3H 4H 5H", "QS")
    state.apply_action(state.legal_actions()[1])
    rng = np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(state.get_game(), mcts.RandomRolloutEvaluator(1, rng), 1.0, 100, random_state=rng)
    bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, rng.uniform))
    assert bot.step(state) == parse_card("2H")


def test_openspiel_and_torch_load_only_when_asked_for():
    code = "import sys, scat_env, scat_agents.exact; assert not {'pyspiel', 'torch'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
