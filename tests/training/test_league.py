"""League training."""

import pytest
from tiny_runs import learner_for, until

from scat_agents import load, train
from scat_agents.training import run
from scat_agents.training.config import Source

SMALL = {
    "steps": 3 * 1024,
    "threads": 1,
    "extra_games": [{"num_players": 3}],
    "opponents": ["self", "pool"],
    "ppo.num_envs": 16,
    "ppo.n_steps": 8,
    "rounds": 3,
    "exploiter_share": 0.33,
    "exploiter_envs": 4,
    "evaluation": {"against": "greedy", "games": 4, "final_against": "greedy", "final_games": 4},
}


def test_each_round_seats_an_exploiter_whose_steps_count_and_who_leaves_the_main_agent_alone():
    league = learner_for(Source.of("league").read(SMALL))
    before = league.snapshot()
    while not league.seated:
        league.advance()
    assert league.task.steps_taken == 384  # a third of a round, rounded up to whole rollouts
    assert league.snapshot() == before
    assert league.task.rivals.snapshots == [league.outsider] != [before]
    while league.task.steps_taken < league.task.budget:
        league.task.rivals.refresh(snapshot_due=False)
        league.advance()
    assert len(set(league.task.rivals.snapshots)) == league.seated == 3
    assert league.snapshot() != before


def test_a_stopped_league_resumes_with_its_exploiters(tmp_path):
    config, folder = Source.of("league").read(SMALL), tmp_path / "run"
    assert run.train(config, folder, watch=until(1500)) is None
    resumed = run.Run(config, folder, resume=True).learner
    assert resumed.seated == 2 and resumed.outsider in resumed.task.rivals.snapshots
    assert train(out=folder, resume=True).summary.outside_steps == 0
    assert load(folder).temperature > 0


def test_a_league_needs_a_pool(tmp_path):
    with pytest.raises(ValueError, match='"pool" must be an opponent'):
        train("league", tmp_path / "run", opponents="self")
