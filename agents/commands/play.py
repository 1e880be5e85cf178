"""Play a match, a series or a hand in the terminal against any agents."""

import argparse
import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from scat_env import SMALL_GAMES, Game, Population, Rules
from scat_env.records.record import record_of
from scat_env.render.text import seat_names
from scat_env.runtime.population import members_drawn

from ..evaluation.players import as_players, load_players
from ..zoo.adaptive import AdaptiveAgent
from .arguments import INTERRUPTED, add_game_arguments, count, game_asked
from .outputs import added_text, record_file
from .terminal.impression import impression
from .terminal.players import PERSONS_SEAT, Bot, Coach, Person, Quit, play_match
from .terminal.screen import Screen

_SEEDS = 1_000_000  # short enough to type again


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--against",
        nargs="+",
        action="extend",
        metavar="AGENT",
        help="one agent for all the other seats, or one for each, clockwise (default: expert)",
    )
    add_game_arguments(parser, "match")
    add("--hints", action="store_true", help="show a hint before every move, without being asked")
    add("--coach", metavar="AGENT", help="who gives the hints (default: grandmaster)")
    add("--name", default="you", help="your name at the table and in the record")
    add("--seed", type=count, help="default: a new one")
    add("--record", type=Path, metavar="FILE", help="add the game to this file, finished or not")


def run(arguments: argparse.Namespace) -> int:
    rivals = arguments.against or ["expert"]
    players = load_players(rivals)
    rules = _rules(arguments, [player.agent for player in players])
    seed = secrets.randbelow(_SEEDS) if arguments.seed is None else arguments.seed
    game = Game(rules, seed)
    given = [player.agent for player in players] * (rules.num_players - 1 if len(players) == 1 else 1)
    drawn = members_drawn(given, rules, seed)
    bots = [Bot(agent, rules, seat, seed) for seat, agent in enumerate(drawn, PERSONS_SEAT + 1)]
    coach = Coach(arguments.coach or "grandmaster", rules, PERSONS_SEAT, seed, rivals)
    # A coach that was asked for must load now, so that a mistake shows before the match.
    coaching = f"; {coach.bot.name} gives the hints" if arguments.coach or arguments.hints else ""
    records = record_file(arguments.record)
    named = as_players(drawn, {id(player.agent): player for player in players}, arguments.name)
    names = [arguments.name, *(named[id(agent)].name for agent in drawn)]
    origins = (None, *(named[id(agent)].origin for agent in drawn))
    # Which member of a population has a seat is for the person to work out.
    secret = [isinstance(agent, Population) for agent in (None, *given)]
    shown = seat_names(["rival" if hidden else name for name, hidden in zip(names, secret, strict=True)])
    screen = Screen(shown, rules)
    actions: list[int] = []
    try:
        screen.say(f"Scat, seed {seed}{coaching}. Type ? for help, h for a hint or q to quit.")
        play_match(game, [Person(screen, coach, arguments.hints), *bots], screen, actions)
    except Quit:
        screen.say("You left the game.")
    except KeyboardInterrupt:
        screen.say()
        screen.say("You left the game.")
        return INTERRUPTED
    finally:
        if records:
            records.add([replace(record_of(rules, seed, actions, names), origins=origins)])
            screen.say(added_text(records))
        for seat in (seat for seat, hidden in enumerate(secret) if hidden):
            screen.say(f"{shown[seat]} was {names[seat]}")
        if adaptive := next((agent for agent in drawn if isinstance(agent, AdaptiveAgent)), None):
            for line in impression(adaptive, game.view(PERSONS_SEAT + 1)):
                screen.say(line)
    return 0


def _rules(arguments: argparse.Namespace, rivals: Sequence[object]) -> Rules:
    """As in every command, but the episode is a match unless a flag or a small game says otherwise."""
    table = {"num_players": len(rivals) + 1} if len(rivals) > 1 else {}
    series = arguments.hands or "hands" in dict(arguments.rule)
    rules = game_asked(arguments, rivals, **table, episode="series" if series else "hand")
    if not series and arguments.game not in SMALL_GAMES and rules not in SMALL_GAMES.values():
        rules = game_asked(arguments, rivals, **table, episode="match")
    if len(rivals) not in (1, rules.num_players - 1):
        raise ValueError(
            f"--against names {len(rivals)} agents, but a table of {rules.num_players} needs one for each of "
            f"the other {rules.num_players - 1} seats, or one for them all"
        )
    return rules
