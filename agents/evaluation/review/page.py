"""The page on which a person steps through the games."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from scat_env import AgentError, Game, View, ViewBatch, action_text, card_text
from scat_env.contracts import Method, abilities
from scat_env.records.replay import replay
from scat_env.render.text import deed, pennies_text, phrase_text, seat_names, showdown_phrases

from ...beliefs import Belief, belief
from ...exact.queries import CheckedPolicy
from ...reports.text import printable
from .costs import Decision
from .games import ReviewedGame, Subject
from .judge import STRONG_RIVAL, Judge, first_able
from .report import Report

_FIRST_HANDS = 30  # the page has the games that these are in, and those of the worst blunders
_LIKELIEST_HANDS = 5
_DIGITS = 4
_STATING = (Method.BATCH_PROBABILITIES, Method.PROBABILITIES, Method.COMPILED)


def review_page(subject: Subject, decisions: Sequence[Decision], report: Report) -> str:
    numbers, hands = {entry.game for entry in report.blunders}, 0
    for game in subject.games:
        if hands < _FIRST_HANDS:
            numbers.add(game.number)
            hands += len(game.hands)
    shown = [decision for decision in decisions if decision.game.number in numbers]
    details = dict(_details(subject, shown))
    games = [_story(game, details) for game in subject.games if game.number in numbers]
    return report.page().html("review.html", report=report, blunders=report.blunder_table(), games=games)


def _story(game: ReviewedGame, details: Mapping[tuple[int, int, int], Any]) -> dict[str, Any]:
    """A step for the table before each move, and one for each showdown."""
    names, steps = seat_names(game.record.players), list[dict[str, Any]]()
    hand, count, table = 0, 0, dict[str, Any]()
    for state, move, ends_hand in replay(game.record):
        if move is None:
            if hand == len(game.hands):
                break
            hand, count = hand + 1, 0
        else:
            count += 1
            step = {"hand": hand, "move": count, "mover": move.seat, **table}
            step["lines"] = [f"{names[move.seat]} {phrase_text(deed(move))}"]
            steps.append(step | {"decision": details.get((game.number, hand, count))})
        view = state.view(0)
        if not ends_hand:
            table = _table(state, view)
        elif view.last_hand:
            ending = {
                "hand": hand,
                "cards": [list(map(card_text, cards)) for cards in view.last_hand.cards],
                "lives": _lives(view),
                "lines": [" ".join(phrase_text(line).split()) for line in showdown_phrases(view, names)],
            }
            steps.append(ending)
    if not game.record.finished and hand == len(game.record.hands):
        steps.append({"hand": hand, **table, "lines": ["the game was broken off here"]})
    deck = list(map(card_text, game.record.rules.deck))
    return {"number": game.number, "names": names, "reviewed": game.seats, "deck": deck, "steps": steps}


def _table(state: Game, view: View) -> dict[str, Any]:
    return {
        "cards": [list(map(card_text, cards)) for cards in state.cards],
        "lives": _lives(view),
        "top": None if view.top is None else card_text(view.top),
        "stock": view.stock_size,
        "knocker": view.knocker,
    }


def _lives(view: View) -> list[str]:
    match = view.rules.episode == "match"
    return [pennies_text(view, seat) if match else "" for seat in range(view.rules.num_players)]


def _details(subject: Subject, shown: Sequence[Decision]) -> Iterator[tuple[tuple[int, int, int], Any]]:
    for judge in dict.fromkeys(decision.game.judge for decision in shown):
        own = [decision for decision in shown if decision.game.judge is judge]
        source, policy = _policy(subject.agent, judge, ViewBatch.of(decision.view for decision in own))
        for decision, chances in zip(own, policy.tolist(), strict=True):
            view, held = decision.view, belief(decision.view, judge.model)
            moves = [
                {
                    "name": action_text(action),
                    "chance": round(chances[slot], _DIGITS),
                    "value": round(float(decision.values.lives[slot]), _DIGITS),
                    "error": round(float(decision.values.errors[slot]), _DIGITS),
                    "played": action == decision.action,
                    "best": action == decision.best,
                }
                for slot, action in enumerate(view.legal_actions)
            ]
            beliefs = [_belief(held, seat) for seat in held.rivals]
            yield (
                decision.place,
                {"cost": decision.cost, "source": source, "moves": moves, "beliefs": beliefs},
            )


def _policy(agent: object, judge: Judge, views: ViewBatch) -> tuple[str, Any]:
    """Whose probabilities the page shows, and those: the agent's own if it states them."""
    if agent is not None and abilities(agent).described_by in _STATING:
        with contextlib.suppress(AgentError):
            questioner = CheckedPolicy(agent, judge.rules)
            return printable(questioner.name), questioner.policy(views)
    strong = CheckedPolicy(first_able(judge.rules, "nash", STRONG_RIVAL), judge.rules)
    return strong.name, strong.policy(views)


def _belief(held: Belief, seat: int) -> dict[str, Any]:
    cards = held.cards(seat)
    return {
        "seat": seat,
        "cards": [round(float(cards[card]), _DIGITS) for card in held.view.rules.deck],
        "scores": [[score, round(chance, _DIGITS)] for score, chance in held.scores(seat).items()],
        "hands": [
            [list(map(card_text, hand)), round(chance, _DIGITS)]
            for hand, chance in held.hands(seat, most=_LIKELIEST_HANDS).items()
        ],
    }
