"""The table PPO's own rollouts, against plain calculations."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from tiny_runs import build_model, same_weights, tiny

from scat_agents.learners import Task
from scat_agents.learners.table_ppo.fused import compiled_copy
from scat_agents.learners.table_ppo.gae import NONE
from scat_agents.learners.table_ppo.rollout import Rollout, outputs_of
from scat_agents.networks.features import features_of
from scat_agents.training.run import train
from scat_env import NUM_ACTIONS, Game, Rules
from scat_env.runtime.seating import Seating
from scat_env.runtime.tables import Tables
from scat_env.surface import CALLER

TABLES, N_STEPS, SEED = 6, 25, 11
GAMMA, LAMBDA = 0.9, 0.7


@pytest.fixture(scope="module")
def policy():
    policy = build_model(tiny()).policy
    torch.nn.init.normal_(policy.mlp_extractor.moves_and_value.weight, std=0.1)
    return policy


def self_play(policy, rules, count=TABLES):
    tables = Tables(rules, count, Seating.all_callers(rules))
    tables.seed(SEED)
    return Rollout(tables, policy, N_STEPS, np.random.default_rng(0))


@dataclass
class Decision:
    slot: int  # in the rollout's buffer
    observation: np.ndarray
    value: float
    hands: int
    reward: float = 0.0
    last: bool = False
    following: "Decision | None" = None

    def advantage(self, later_value, later_trace):
        if self.last:
            return self.reward - self.value
        if not self.following:
            return 0.0
        ahead, trace = self.following.value, LAMBDA * self.following.advantage(later_value, later_trace)
        if self.following.hands != self.hands:
            ahead, trace = later_value * ahead, later_trace * trace
        return self.reward + GAMMA * (ahead + trace) - self.value


@pytest.mark.parametrize(
    ("rules", "across_hands", "later_value"),
    [
        (Rules(episode="hand"), 0.0, 1.0),
        (Rules(num_players=5, episode="hand", throw_down=True), 0.0, 1.0),
        (Rules(num_players=4, lives=1), 0.0, 1.0),
        (Rules(num_players=3, lives=1, reward="lives"), 0.0, 1.0),
        (Rules(episode="series", hands=4), 0.0, 0.0),
        (Rules(episode="series", hands=4), 0.8, 0.8),
    ],
    ids=["hand", "hand-of-five", "match-to-win", "match-for-lives", "series", "across-hands"],
)
def test_each_seat_is_credited_with_its_own_rewards(rules, across_hands, later_value, policy):
    rollout, players = self_play(policy, rules), rules.num_players
    games = [Game(rules, SEED + table) for table in range(TABLES)]
    waiting, paid, went_out = {}, 0, 0
    for _ in range(4):
        rollout.collect(policy)
        usable = rollout.finish(GAMMA, LAMBDA, 1.0, across_hands)
        for (table, seat), decision in waiting.items():
            decision.slot = table * players + seat
        made = list(waiting.values())
        for slot in range(TABLES * players, len(rollout.decisions)):
            table, stored = slot % TABLES, rollout.decisions[slot]
            game = games[table]
            view, before = game.view(game.to_move), np.array(game.returns)
            assert tuple(stored["choices"][stored["choices"] != NONE]) == view.legal_actions
            made.append(Decision(slot, view.observation(), float(stored["value"]), view.hands))
            if (table, view.seat) in waiting:
                waiting[table, view.seat].following = made[-1]
            waiting[table, view.seat] = made[-1]
            game.step(stored["choices"][stored["chosen"]])
            over, in_game = game.to_move is None, game.view(0).in_game
            for seat in range(players):
                if (table, seat) in waiting:
                    waiting[table, seat].reward += game.returns[seat] - before[seat]
                    if over or not in_game[seat]:
                        waiting.pop((table, seat)).last = True
                        went_out += not over
            if over:
                game.reset()

        complete = [decision for decision in made if decision.last or decision.following]
        assert sorted(decision.slot for decision in complete) == usable.tolist()
        kept = rollout.inputs(torch.tensor([decision.slot for decision in complete]))
        seen = features_of(torch.from_numpy(np.array([decision.observation for decision in complete])))
        torch.testing.assert_close(kept, seen, rtol=0, atol=0)
        for decision in complete:
            stored = rollout.decisions[decision.slot]
            assert stored["reward"] == pytest.approx(decision.reward, abs=1e-6)
            assert stored["advantage"] == pytest.approx(
                decision.advantage(later_value, across_hands), abs=1e-5
            )
            paid += decision.reward != 0
    assert paid > 20
    assert (went_out > 0) == (rules.episode == "match")


@pytest.mark.parametrize("compiled", [False, True])
def test_moves_are_drawn_with_the_chances_that_are_recorded(policy, compiled):
    rollout, network = self_play(policy, Rules(episode="hand"), count=128), compiled_copy(policy)
    rollout.collect(policy, network if compiled else None)
    decisions = rollout.decisions[2 * 128 :]
    inputs = rollout.inputs(torch.arange(2 * 128, len(rollout.decisions)))
    actions = torch.from_numpy(decisions["choices"][np.arange(len(decisions)), decisions["chosen"]]).long()
    with torch.no_grad():
        chances = torch.distributions.Categorical(logits=outputs_of(policy, inputs)[0])
    np.testing.assert_allclose(decisions["log_prob"], chances.log_prob(actions), atol=1e-5)
    expected, counts = chances.probs.sum(0), torch.bincount(actions, minlength=NUM_ACTIONS)
    assert ((counts - expected).abs() <= 4 * expected.sqrt()).all()


def test_opponents_get_their_shares_of_the_tables():
    config = tiny(opponents={"self": 3, "greedy": 1, "random": 1e-6}, ppo={"num_envs": 103})
    plan = Task(config).rivals.seating(Rules(num_players=3), 103, all_seats=True).plan
    rows, counts = np.unique(plan, axis=0, return_counts=True)
    assert rows.tolist() == [[CALLER] * 3, [CALLER, 0, 0], [CALLER, 1, 1]]
    assert counts.tolist() == [76, 26, 1]


def test_the_number_of_threads_changes_no_weight(tmp_path):
    for threads in (1, 2):
        config = tiny(
            threads=threads,
            steps=10_000,
            opponents=["self", "pool", "greedy"],
            extra_games=[{"num_players": 3, "episode": "match"}],
            ppo={"num_envs": 520, "n_steps": 4, "batch_size": 1024, "advantage_share": 0.5},
        )
        train(config, tmp_path / str(threads))
    assert same_weights(tmp_path / "1", tmp_path / "2")


def test_self_play_learns_to_beat_an_agent_that_it_never_met(tmp_path):
    config = tiny(
        steps=60_000,
        opponents="self",
        network={"width": 32},
        ppo={"num_envs": 256, "batch_size": 256, "learning_rate": [0.01, 0]},
        evaluation={"final_against": "greedy", "final_games": 4000},
    )
    assert train(config, tmp_path).results[0].ci95[0] > 0
