"""Why a move is good, in the figures that a review would give."""

from collections.abc import Sequence

from scat_env import Rules, View, action_text

from ...beliefs import belief
from .judge import Judge, model_of

_BUDGET = 200  # a person is waiting


def hint_judge(rules: Rules, rivals: Sequence[str], seed: int) -> Judge:
    return Judge(rules, model_of(rivals, rules), _BUDGET, seed)


def reason_lines(judge: Judge, view: View) -> list[str]:
    """What each move is worth, best first, and how the rivals seem to stand."""
    ((_, values),) = judge.values([view])
    worth = sorted(zip(values.lives.tolist(), view.legal_actions, strict=True), key=lambda pair: -pair[0])
    moves = ", ".join(f"{action_text(action)} {lives:+.2f}" for lives, action in worth)
    margin = f" (each ± {2 * values.errors.max():.2f})" if values.errors.any() else ""
    held = belief(view, judge.model)
    means = [sum(score * chance for score, chance in held.scores(seat).items()) for seat in held.rivals]
    rivals = "Your rival" if len(means) == 1 else "The weakest rival"
    return [
        f"Lives to expect from this hand: {moves}{margin}.",
        f"{rivals} holds about {min(means):.0f} points.",
    ]
