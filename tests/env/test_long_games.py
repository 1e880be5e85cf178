"""Matches that are very long, or that never end."""

import _thread
import threading

import gymnasium as gym
import numpy as np
import pytest

from scat_agents import load
from scat_agents.evaluation import evaluate, replay_game
from scat_env import DRAW_STOCK, AllSeatsEnv, Rules, scat_v0
from scat_env.runtime import game as stalemate
from scat_env.runtime.seating import Seating
from scat_env.runtime.tables import Tables
from scat_env.runtime.threads import map_over
from scat_env.surface import new_tables, tables_of

NO_THIRTY_ONE = Rules(ranks="2 3 4 5 6", suits=2, stock_out="redeal", min_knock=31)


def test_counters_pass_sixteen_bits():
    rules = Rules(
        num_players=6, ranks="A 2 3 4 5 6 7 8 9 10 K", suits=2, lives=1000, stock_out="redeal", min_knock=31
    )
    table = tables_of(replay_game(["random"] * 6, rules, seed=1))[0][0]
    assert table["public"]["seats"]["hands_played"].max() == table["public"]["hands"] > 2**16


@pytest.mark.parametrize("games", [2, 5_000])
def test_a_match_that_goes_nowhere_is_refused(games):
    with pytest.raises(ValueError, match="may never end: nobody has lost a life in 10,000 hands"):
        evaluate("greedy", "random", NO_THIRTY_ONE, games=games)


def test_so_is_one_of_python_agents(monkeypatch):
    class Drawer:
        def act(self, view):
            return view.legal_actions[0]

    monkeypatch.setattr(stalemate, "QUIET_HANDS", 100)
    with pytest.raises(ValueError, match="may never end"):
        evaluate(Drawer(), "greedy", NO_THIRTY_ONE, games=2)


def test_an_env_warns_as_its_caller_may_yet_end_the_match(monkeypatch):
    monkeypatch.setattr(stalemate, "QUIET_HANDS", 100)
    envs, seats = gym.make_vec("Scat-v0", 4, rules=NO_THIRTY_ONE), AllSeatsEnv(4, rules=NO_THIRTY_ONE)
    for env in (envs, seats):
        env.reset(seed=0)
        with pytest.warns(UserWarning, match="may never end") as warned:
            for _ in range(1_000):
                env.step(env.views().masks().argmax(axis=1))
        assert len(warned) == 1
    aec = scat_v0.env(rules=NO_THIRTY_ONE)
    aec.reset(seed=0)
    with pytest.warns(UserWarning, match="may never end"):
        for _ in aec.agent_iter(13_000):
            mask = aec.last()[0]["action_mask"]
            aec.step(DRAW_STOCK if mask[DRAW_STOCK] else int(mask.argmax()))


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_is_seen_long_before_the_matches_end(threads):
    rules = Rules(num_players=9, lives=1000)
    seating = Seating([load("expert")], np.zeros((1, 9), int))
    Tables(Rules(num_players=9), 128, seating, threads=threads).reset()  # compiled by now
    tables = Tables(rules, 4_096, seating, threads=threads)
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        tables.reset()
    assert not tables.started
    in_game = tables.state["public"]["in_game"]  # 0 where a busy machine has not got as far as the deal
    assert set(in_game.tolist()) - {0} == {2**9 - 1}, "no seat anywhere has had time to go out"


def test_a_worker_leaves_its_matches_when_nobody_waits_for_them():
    seating = Seating([load("expert")], np.zeros((1, 9), int))
    tables = Tables(Rules(num_players=9, lives=1000), 256, seating)
    begun, left = threading.Event(), threading.Event()

    def work(plays):
        if not plays:
            begun.wait()
            raise KeyboardInterrupt
        begun.set()
        try:
            tables.reset()
        finally:
            left.set()

    with pytest.raises(KeyboardInterrupt):
        map_over(2, work, [False, True])
    left.wait()
    assert not tables.started


def test_one_void_hand_at_each_of_many_tables_is_no_stalemate():
    tables, watch = new_tables(Rules(), 2 * stalemate.QUIET_HANDS)[0], stalemate.StalemateWatch()
    verdicts = []
    for hands in range(3):
        tables["public"]["hands"] = hands
        verdicts.append(watch.is_stuck(tables))
    assert verdicts == [False, False, True]
