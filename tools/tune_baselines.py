"""Tune suite 2's baselines with Optuna: for each track, the same number of trials for every algorithm.

    pip install -e ".[tuning]"
    python tools/tune_baselines.py --write

Run it again to go on, or with more --trials to add some. Commands for different tracks or algorithms may
run at once. A trial is one plain run on one task of the track, with a seed and deals that no report uses.
The first trial of each is the algorithm's untuned settings.
"""

import argparse
import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import optuna
import tomli_w

from scat_agents.benchmark.plan import Algorithm, job_settings
from scat_agents.benchmark.suite2 import entries
from scat_agents.benchmark.suite2.measuring import train_and_measure
from scat_agents.benchmark.suite2.plan import reason_to_skip
from scat_agents.benchmark.suite2.tasks import BUDGETS, PLAIN, SUITE, TASKS, TRACKS, Task
from scat_agents.commands.arguments import count
from scat_agents.learners.contract import Diverged
from scat_agents.utils.files import write_atomically

TRIALS, RANDOM_TRIALS = 8, 4
FIRST_SEED, MOST_TRIALS = 1_000, 10_000  # trial n has the seed FIRST_SEED + n, far below the reported ones
TUNED_ON = dict(zip(TRACKS, (TASKS["small"], TASKS["heads-up-hand"], TASKS["versus-hand"]), strict=True))

Changes = dict[str, Any]  # of a config, by dotted key


def _arguments(**values: Any) -> Changes:
    return {f"custom.arguments.{name}": value for name, value in values.items()}


def _falling_rate(trial: optuna.Trial) -> list[float]:
    return [trial.suggest_float("learning_rate", 5e-4, 8e-3, log=True), 0.0]


def _policy_gradient(trial: optuna.Trial, section: str) -> Changes:
    entropy = trial.suggest_float("entropy", 0.01, 0.5, log=True)
    return {
        f"{section}.learning_rate": _falling_rate(trial),
        f"{section}.ent_coef": [entropy, entropy * trial.suggest_float("entropy_kept", 0.02, 1, log=True)],
        f"{section}.gae_lambda": trial.suggest_float("gae_lambda", 0.5, 1),
    }


def _ppo(trial: optuna.Trial) -> Changes:
    return _policy_gradient(trial, "ppo")


def _ppo_with_kl(trial: optuna.Trial) -> Changes:
    return _ppo(trial) | _arguments(kl_coef=trial.suggest_float("kl_coef", 0.01, 1, log=True))


def _nashpg(trial: optuna.Trial) -> Changes:
    return _ppo_with_kl(trial) | _arguments(rounds=trial.suggest_int("rounds", 5, 100, log=True))


def _dqn(trial: optuna.Trial) -> Changes:
    return {
        "dqn.learning_rate": _falling_rate(trial),
        "dqn.n_steps": trial.suggest_int("n_steps", 1, 5),
        "dqn.buffer_size": trial.suggest_int("buffer_size", 10_000, 100_000, log=True),
        "dqn.target_update_interval": trial.suggest_int("target_update_interval", 500, 20_000, log=True),
        "dqn.exploration_final_eps": trial.suggest_float("exploration_final_eps", 0.005, 0.1, log=True),
    }


def _nfsp(trial: optuna.Trial) -> Changes:
    return _arguments(
        anticipatory=trial.suggest_float("anticipatory", 0.05, 0.5, log=True),
        epsilon=[trial.suggest_float("epsilon", 0.02, 0.3, log=True), 0.0],
        q_learning_rate=trial.suggest_float("q_learning_rate", 2e-4, 4e-3, log=True),
        average_learning_rate=_falling_rate(trial),
        target_every=trial.suggest_int("target_every", 10, 300, log=True),
    )


def _psro(trial: optuna.Trial) -> Changes:
    return _arguments(
        iterations=trial.suggest_int("iterations", 4, 30, log=True),
        payoff_share=trial.suggest_float("payoff_share", 0.1, 0.4),
        exploration=trial.suggest_float("exploration", 0, 0.5),
        learning_rate=_falling_rate(trial),
        target_every=trial.suggest_int("target_every", 10, 300, log=True),
    )


SPACES: dict[str, Callable[[optuna.Trial], Changes]] = {
    "selfplay_ppo": _ppo,
    "mmd": _ppo_with_kl,
    "nashpg": _nashpg,
    "nfsp": _nfsp,
    "psro": _psro,
    "maskable_ppo": _ppo,
    "ppo": _ppo,
    "a2c": lambda trial: _policy_gradient(trial, "a2c"),
    "dqn": _dqn,
    "recurrent_ppo": _ppo,
}


def loss_of(algorithm: Algorithm, task: Task, steps: int, seed: int, changes: Changes) -> float:
    """Lower is better. A trial that diverges is spent like any other."""
    config = entries.config_for(algorithm, task, PLAIN, steps, seed, changes)
    settings = job_settings(SUITE, task.name, config) | {"class": PLAIN}
    with tempfile.TemporaryDirectory(prefix="scat-tuning-") as scratch:
        try:
            value = train_and_measure(settings, Path(scratch), tuning=True).record["value"]
        except Diverged:
            return math.inf
    return value if task.exact else -value


def tune(algorithm: Algorithm, task: Task, steps: int, trials: int, folder: Path) -> optuna.trial.FrozenTrial:
    """The best of the first `trials` trials. One that was cut off is run again."""
    name = f"{algorithm.name}-{task.name}-{steps}"
    study = optuna.create_study(study_name=name, storage=f"sqlite:///{folder / name}.db", load_if_exists=True)
    while (number := len(done := study.get_trials(states=[optuna.trial.TrialState.COMPLETE]))) < trials:
        study.sampler = optuna.samplers.TPESampler(seed=number, n_startup_trials=RANDOM_TRIALS)
        trial = study.ask()
        trial.set_user_attr("changes", changes := SPACES[algorithm.name](trial) if number else {})
        study.tell(trial, loss := loss_of(algorithm, task, steps, FIRST_SEED + number, changes))
        print(f"{name}: trial {number + 1} of {trials} has the loss {loss:.4f}", flush=True)
    return min(done[:trials], key=lambda trial: trial.values[0])


def write_settings(name: str, track: str, tuned: dict[str, Any]) -> None:
    settings = entries.baseline_settings()
    settings[name][track] = tuned
    heading = entries.SETTINGS_FILE.read_text("utf-8").partition("format =")[0]
    write_atomically(
        entries.SETTINGS_FILE, heading + tomli_w.dumps({"format": entries.SETTINGS_FORMAT, **settings})
    )


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--algorithms", nargs="+", choices=SPACES, default=list(SPACES))
    add("--track", nargs="+", choices=TRACKS, default=TRACKS)
    add("--trials", type=count, default=TRIALS, help=f"for each algorithm and track (default: {TRIALS})")
    add("--steps", type=count, default=BUDGETS["standard"], help="of a trial (default: the standard budget)")
    add("--out", type=Path, default=Path("runs", "tuning"), help="for the studies (default: runs/tuning)")
    add("--write", action="store_true", help="put the best settings in the package, from one command only")
    arguments = parser.parse_args(argv)
    if not 1 <= arguments.trials <= MOST_TRIALS:
        parser.error(f"--trials must be from 1 to {MOST_TRIALS:,}")
    steps = arguments.steps
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    arguments.out.mkdir(parents=True, exist_ok=True)
    for track in arguments.track:
        for name in arguments.algorithms:
            algorithm, task = Algorithm.read(name, None), TUNED_ON[track]
            if reason := reason_to_skip(algorithm, task, PLAIN, steps):
                print(f"{name} skips {track}: {reason}")
                continue
            best = tune(algorithm, task, steps, arguments.trials, arguments.out).user_attrs["changes"]
            print(f"{name} on {track}: {best or 'its untuned settings'}")
            if arguments.write:
                write_settings(name, track, {"trials": arguments.trials, "steps": steps, "tuned": best})


if __name__ == "__main__":
    main()
