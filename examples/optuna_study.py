"""An Optuna study that prunes its trials on their exact exploitability.

    pip install optuna
    python examples/optuna_study.py

It tunes the algorithm of state_critic.py on the solved game `tiny`. Each trial has a folder under runs/.
"""

from collections.abc import Callable
from typing import Any

import optuna
import state_critic

import scat_agents
from scat_agents.learners import Task
from scat_agents.training import Point

FEW_GAMES = {"against": "greedy", "games": 2, "final_against": "greedy", "final_games": 2}


def objective(trial: optuna.Trial, steps: int) -> float:
    def tuned(task: Task, steps: int, seed: int, report: Callable[[Any], Point]) -> Any:
        def report_or_prune(agent: Any) -> None:
            point = report(agent)
            trial.report(point.exploitability, point.steps)
            if trial.should_prune():
                raise optuna.TrialPruned  # it reaches the study as it is

        lr = trial.suggest_float("lr", 1e-4, 3e-2, log=True)
        entropy = trial.suggest_float("entropy", 0.01, 1, log=True)
        return state_critic.train(task, steps, seed, report_or_prune, lr, entropy)

    result = scat_agents.train(tuned, game="tiny", opponents="self", steps=steps, evaluation=FEW_GAMES)
    return result.curve[-1].exploitability


def run_study(trials: int = 12, steps: int = 100_000) -> optuna.Study:
    sampler, pruner = optuna.samplers.TPESampler(seed=0), optuna.pruners.MedianPruner(n_startup_trials=2)
    study = optuna.create_study(direction="minimize", sampler=sampler, pruner=pruner)
    study.optimize(lambda trial: objective(trial, steps), trials)
    return study


if __name__ == "__main__":
    best = run_study().best_trial
    print(f"exploitable by {best.value:.3f} with {best.params}")
