"""The self-play baselines: their runs, their files, and the parts that make each what it is."""

import numpy as np
import pytest
import torch
from tiny_runs import learner_for, until

from scat_agents import load
from scat_agents.commands import main
from scat_agents.exact import exploitability
from scat_agents.learners.algorithms.mmd_q import Outcomes
from scat_agents.learners.algorithms.psro import equilibrium
from scat_agents.learners.buffers import Replay, Reservoir
from scat_agents.learners.table_ppo import Minibatch, TablePPO
from scat_agents.networks.exports import weights_of
from scat_agents.networks.inputs import trial_views
from scat_agents.networks.policy import actor_logits, logits_and_values
from scat_agents.networks.weights import write_weights
from scat_agents.training import run
from scat_agents.training.checkpoints import find_start, restore
from scat_agents.training.config import Source, config_text, find_config, read_config
from scat_agents.training.folder import resumed_config
from scat_env import KNOCK, NUM_ACTIONS, expand_observations

GRADIENTS = ("selfplay_ppo", "mmd", "nashpg", "emagnet", "mappo")
BASELINES = (*GRADIENTS, "mmd_q", "deep_dcfr", "nfsp", "psro")
MLP_ONLY = ("mappo", "mmd_q", "deep_dcfr")


def config_of(name, steps=1024, **changes):
    """Keywords have __ for the dots of a key."""
    settings = {"steps": steps, "threads": 1, "game": "tiny", "network.width": 16}
    settings["evaluation"] = {"against": "greedy", "games": 4, "final_against": "greedy", "final_games": 4}
    if name in GRADIENTS:
        settings |= {"ppo.num_envs": 16, "ppo.n_steps": 8, "ppo.batch_size": 64}
    else:
        settings |= {"custom.num_envs": 4, "custom.arguments.batch_size": 16}
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return read_config(find_config(name), settings | changes)


def trained(config):
    learner = learner_for(config)
    while learner.task.steps_taken < config.steps:
        learner.advance()
    return learner


@pytest.mark.slow
@pytest.mark.parametrize("name", BASELINES)
def test_it_becomes_less_exploitable(name):
    tables = {"ppo.num_envs": 64, "ppo.batch_size": 256, "ppo.learning_rate": [0.01, 0]}
    if name not in GRADIENTS:
        tables = {"custom.num_envs": 64, "custom.arguments.batch_size": 64}
    if name == "nfsp":
        tables |= {"custom.arguments.anticipatory": 0.5, "custom.arguments.average_learning_rate": 0.005}
    if name == "psro":
        tables |= {"custom.arguments.learning_rate": [0.01, 0], "custom.arguments.target_every": 10}
    learner = trained(config_of(name, 25_000, network__width=32, **tables))
    assert exploitability(learner.agent(), "tiny") < 0.6 * exploitability("random", "tiny")


@pytest.mark.parametrize("name", BASELINES)
def test_a_stopped_run_resumes_and_its_folder_loads_as_the_agent_on_the_curve(name, tmp_path):
    config = config_of(name, network__memory="recall", evaluation__exploitability=True)
    folder = tmp_path / "run"
    stopped = run.Run(config, folder, watch=until(700))
    with run.claimed(folder):
        run.describe_run(folder, config)
        assert not stopped.learn()
    fresh = learner_for(config)
    restore(fresh, find_start(folder).file)
    np.testing.assert_equal(plain(fresh.save()), plain(stopped.learner.save()))
    assert exploitability(fresh.agent(), "tiny") == exploitability(stopped.learner.agent(), "tiny")

    assert run.train(config, folder, resume=True)
    progress = find_start(folder).progress
    assert progress.steps == config.steps
    figure = progress.curve[-1].exploitability
    assert exploitability(load(folder), "tiny") == pytest.approx(figure)
    assert main(["export", str(folder), str(file := tmp_path / "agent.safetensors")]) == 0
    assert exploitability(load(file), "tiny") == pytest.approx(figure)
    if name != "psro":
        assert load(f"{folder}:temperature=0").temperature == 0
        assert load(file).temperature == 1


def plain(state):
    """A learner's state in types that NumPy compares."""
    if isinstance(state, dict):
        return {key: plain(value) for key, value in state.items()}
    if isinstance(state, list | tuple):
        return [plain(value) for value in state]
    if hasattr(state, "act_batch"):
        return plain(state.policy.state_dict()) if hasattr(state, "policy") else state.name
    return state.numpy() if isinstance(state, torch.Tensor) else state


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize(("kind", "steps"), [("suits", 201), ("mlp", 1)])
def test_it_keeps_to_any_budget_at_a_full_table(name, kind, steps):
    game = {"num_players": 2 if name == "psro" else 9}
    game["episode"] = "hand" if name in ("psro", "deep_dcfr") else "match"
    network = {"kind": "mlp" if name in MLP_ONLY else kind, "width": 16}
    learner = trained(config_of(name, steps, game=game, network=network))
    assert learner.task.steps_taken < steps + (16 * 8 if name in GRADIENTS else 4)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("psro", {"game": {"num_players": 3}}, "needs num_players=2"),
        ("psro", {"game": {"episode": "match"}}, 'not num_players=2 and episode="match"'),
        ("psro", {"custom.arguments.payoff_share": 1}, "below 1"),
        ("nfsp", {"opponents": "greedy"}, "self-play alone"),
        ("nfsp", {"dqn.gamma": 0.5}, r"does not use \[dqn\]"),
        ("nfsp", {"custom.arguments.anticipatory": 0}, "anticipatory"),
        ("nfsp", {"custom.arguments.reservoir_size": 10**12}, "reservoir_size=.* would need"),
        ("deep_dcfr", {"game": {"episode": "match"}}, 'needs episode="hand"'),
        ("mmd_q", {"opponents": "greedy"}, "self-play alone"),
        ("mappo", {"network": {"kind": "suits"}}, "mlp"),
        ("mmd", {"network.standardize": True, "network.kind": "suits"}, "cannot take standardize = true"),
        ("nashpg", {"custom.arguments.rounds": 0}, "rounds"),
        ("mmd", {"custom.arguments.kl_coef": -1}, "kl_coef"),
        ("mmd", {"network.memory": "recall", "network.kind": "suits"}, 'set network.kind = "mlp"'),
        ("mmd", {"network.memory": "all"}, 'true, false, "recall" or "last-hand"'),
    ],
)
def test_what_it_cannot_do_is_refused(name, changes, message):
    with pytest.raises(ValueError, match=message):
        learner_for(config_of(name, **changes))


@pytest.mark.parametrize(("given", "written"), [("Recall", '"recall"'), (True, "true"), ("false", "false")])
def test_memory_is_written_back_in_one_form(given, written):
    assert f"memory = {written}\n" in config_text(config_of("mmd", network__memory=given))


@pytest.mark.parametrize("name", ["mmd", "nashpg"])
def test_the_added_loss_is_the_kl_divergence_to_the_earlier_policy(name):
    learner = learner_for(config_of(name, custom__arguments__kl_coef=0.3))
    seen = torch.from_numpy(learner.task.all_seats(1).reset().observations)
    earlier = (
        learner.policy.get_distribution(seen, seen[:, -57:].bool().numpy()).distribution.probs[0].detach()
    )
    actions = seen[0, -57:].nonzero()[:, 0]  # a row for each, to take the mean under the earlier policy
    seen, zeros = seen.expand(len(actions), -1), torch.zeros(len(actions))
    logits, old = torch.linspace(-20, 20, 57).expand(len(actions), -1), earlier[actions]
    batch = Minibatch(
        seen, logits, zeros, seen[:, -57:] > 0, actions, old.log(), zeros, zeros, zeros + 1, 1.0
    )
    now = logits[0, actions].softmax(dim=0)
    added = (old * (learner.loss(batch) - TablePPO.loss(learner, batch))).sum()
    assert added.item() == pytest.approx(0.3 * (now * (now / old).log()).sum().item(), rel=1e-4)


def test_nashpg_moves_its_reference_once_a_round():
    learner, moved = learner_for(config_of("nashpg", custom__arguments__rounds=2)), []
    for _ in range(8):
        before = learner.policy.action_net.weight.clone()
        learner.advance()
        moved.append(torch.equal(learner.reference.action_net.weight, before))
    assert moved == [True, False, False, False] * 2


def test_emagnets_magnet_is_a_moving_average_of_the_policy():
    learner = learner_for(config_of("emagnet", custom__arguments__window=0.5))
    expected = learner.policy.action_net.weight.detach().clone()
    for _ in range(3):
        learner.advance()  # an eighth of the budget, and so a quarter of the window
        expected = 0.75 * expected + 0.25 * learner.policy.action_net.weight.detach()
    torch.testing.assert_close(learner.reference.action_net.weight, expected)
    assert not torch.allclose(expected, learner.policy.action_net.weight)


def test_emagnets_magnet_starts_where_its_policy_does():
    learner = learner_for(config_of("emagnet", game={}, network={"width": 128, "depth": 2}))
    learner.start_from("champion")
    torch.testing.assert_close(learner.reference.state_dict(), load("champion").policy.state_dict())


def test_mappos_critic_reads_the_hidden_cards_and_its_actor_does_not():
    learner = trained(config_of("mappo", 256))
    rows, observed = learner.rollouts[0].rows[-16:], learner.model.policy.features_dim
    others = torch.cat([rows[:, :observed], rows[:, observed:].roll(1, 0)], 1)
    (logits, values), (same, changed) = (logits_and_values(learner.policy, each) for each in (rows, others))
    assert torch.equal(logits, same)
    assert not torch.allclose(values, changed)
    torch.testing.assert_close(logits, actor_logits(learner.model.policy, rows[:, :observed]))


def test_mappos_compiled_update_is_torchs():
    by_torch, compiled = (learner_for(config_of("mappo")) for _ in range(2))
    by_torch.route = "torch"
    for learner in (by_torch, compiled):
        learner.advance()
    torch.testing.assert_close(compiled.policy.state_dict(), by_torch.policy.state_dict(), atol=1e-4, rtol=0)


def test_mmd_qs_targets_are_retraces():
    """Two steps at one table, where seat 1 moves second, and its move ends the hand."""
    learner = learner_for(config_of("mmd_q", custom__arguments__trace=0.5))

    def step(mover, reward, ended, value, action_value, ratio):
        reward, value, action_value = (torch.tensor([[own, -own]]) for own in (reward, value, action_value))
        seats = torch.tensor([[mover, 1 - mover]])
        return Outcomes(seats, reward, torch.tensor([[ended]]), value, action_value, torch.tensor([[ratio]]))

    targets = learner._retrace((step(0, 0.0, False, 9.0, 9.0, 1.0), step(1, 2.0, True, 0.25, 1.0, 0.4)))
    first = 0.25 + 0.5 * 0.4 * (2 - 1)
    torch.testing.assert_close(targets, torch.tensor([[first, -first], [-2.0, 2.0]]))


def test_deep_dcfr_gives_each_action_the_return_of_its_own_branch():
    """The hand's last move decides its reward, so a branch has no luck in it."""
    learner = learner_for(config_of("deep_dcfr", 10**6, game="small", custom__num_envs=32))
    learner.iteration, envs = 1, learner.envs
    turns = envs.step(np.full(32, learner.turns.masks.shape[1] + KNOCK - NUM_ACTIONS))
    learner.turns = turns = envs.step(turns.masks.argmax(axis=1))  # it draws, and has only to discard
    last = turns.masks[:, :4].any(axis=1) & ~turns.terminated
    tables, actions = np.nonzero(turns.masks & last[:, None])
    returns, before = learner._play_out(tables, actions), envs.snapshot()
    for table, action in zip(tables, actions, strict=True):
        envs.restore(before)
        after = envs.step(np.where(np.arange(32) == table, action, turns.masks.argmax(axis=1)))
        assert returns[table, action] == after.rewards[table, turns.seats[table]]
    assert len(set(returns[tables, actions])) > 1


def test_standardized_inputs_are_centred_and_a_run_from_such_weights_plays_as_they_do(tmp_path):
    learner = trained(config_of("mappo", 256, game={"episode": "hand"}))
    seen = learner.rollouts[0].rows[-128:, : learner.model.policy.features_dim]  # as the layers read them
    assert seen[:, :3].mean().abs() < 0.2 < seen[:, :3].std()  # the points of three cards
    write_weights(weights_of(learner.agent()), file := tmp_path / "agent.safetensors")
    views = trial_views(learner.task.rules)
    again = learner_for(config_of("mappo", game={"episode": "hand"}))
    again.start_from(str(file))
    expected = learner.agent().action_probabilities_batch(views)
    for agent in (load(file), again.agent()):
        assert agent.action_probabilities_batch(views) == pytest.approx(expected, abs=1e-5)


def test_a_transition_runs_to_the_same_seats_next_decision_or_its_exit():
    game = {"num_players": 3, "episode": "match", "lives": 1, "reward": "lives", "max_turns": 6}
    learner = learner_for(config_of("nfsp", game=game, custom__num_envs=1))
    envs, turns, rng = learner.envs, learner.turns, np.random.default_rng(0)
    expected, waiting = [], {}
    for _ in range(300):
        action = rng.choice(turns.masks[0].nonzero()[0], 1)
        waiting[turns.seats[0]] = [turns.observations[0].tobytes(), action[0], 0.0]
        before, turns = turns, envs.step(action)
        learner.response.remember(before, action, turns, np.arange(1))
        for seat in sorted(waiting):
            waiting[seat][2] += turns.rewards[0, seat]
            if turns.terminated[0] or not turns.in_game[0, seat]:
                expected.append((*waiting.pop(seat), None))
            elif seat == turns.seats[0]:
                expected.append((*waiting.pop(seat), turns.observations[0].tobytes()))
    rows = learner.response.replay.rows[: len(learner.response.replay)]
    stored = [
        (
            row["seen"].tobytes(),
            row["action"],
            row["reward"],
            row["next"].tobytes() if row["going_on"] else None,
        )
        for row in rows
    ]
    assert stored == expected
    assert rows["reward"].any()
    assert expand_observations(rows["seen"])[np.arange(len(rows)), rows["action"] - 57].all()


@pytest.mark.parametrize(("changes", "gamma"), [({}, 0.9), ({"gamma": 0.5}, 0.5)])
def test_q_values_are_discounted(changes, gamma):
    """The network says 1 of every move and no move pays, so the error is what the discount takes away."""
    response = learner_for(config_of("nfsp", **changes)).response
    for network in (response.policy.q_net, response.policy.q_net_target):
        torch.nn.init.zeros_(network.q_net[-1].weight)
        torch.nn.init.ones_(network.q_net[-1].bias)
    turns, rows = response.task.all_seats(16).reset(), np.zeros(16, response.replay.rows.dtype)
    rows["seen"] = rows["next"] = response.task.all_seats(16, compact=True).reset().observations
    rows["action"], rows["going_on"] = turns.masks.argmax(axis=1), True
    response.replay.add(rows)
    assert response.update(0.0)["train/q_loss"] == pytest.approx((1 - gamma) ** 2)


@pytest.mark.parametrize("name", ["nfsp", "psro"])
def test_a_run_from_before_the_discount_resumes_without_one(name, tmp_path):
    text = config_text(config_of(name))
    (tmp_path / "config.toml").write_text(text.replace("gamma = 0.9\n", ""))
    (tmp_path / "mine.toml").write_text(f"algorithm = '{name}'")
    assert read_config(tmp_path / "mine.toml").custom.arguments["gamma"] == 0.9
    for source in (None, Source.of(tmp_path / "mine.toml")):
        assert resumed_config(tmp_path, source, {}).custom.arguments["gamma"] == 1


def test_nfsp_imitates_only_the_best_response():
    learner = trained(config_of("nfsp", 4096, custom__num_envs=64, custom__arguments__anticipatory=0.25))
    assert len(learner.reservoir) / 4096 == pytest.approx(0.25, abs=0.08)


def test_a_reservoir_is_uniform_and_a_replay_keeps_the_latest():
    stores = [kind(1000, np.dtype(int), np.random.default_rng(0)) for kind in (Reservoir, Replay)]
    for numbers in np.split(np.arange(20_000), 80):
        for store in stores:
            store.add(numbers)
    assert np.bincount(stores[0].rows // 5000) == pytest.approx([250] * 4, abs=45)
    assert sorted(stores[1].rows) == list(range(19_000, 20_000))


def test_psro_solves_a_table_of_payoffs():
    rock_paper_scissors_and_a_dud = np.array([[0, -1, 2, 1], [1, 0, -1, 1], [-2, 1, 0, 1], [-1, -1, -1, 0]])
    assert equilibrium(rock_paper_scissors_and_a_dud) == pytest.approx([0.25, 0.5, 0.25, 0])
