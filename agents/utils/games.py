"""The one rule by which every command and public function finds its game."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from scat_env import Rules
from scat_env.rules import changed_options, rules_from
from scat_env.runtime.population import members_of
from scat_env.runtime.seating import agent_name
from scat_env.small_games import game_rules

STANDARD_HAND = Rules(episode="hand")


def find_game(
    agents: Iterable[object], rules: Rules | str | None = None, changes: Mapping[str, Any] | None = None
) -> Rules:
    """Return the game that was asked for, or else the one that the agents were trained for, in any order.

    Args:
        agents: Loaded agents or populations. One has a say if it has `trained_rules`, unless it declares
            `plays_any_game`, as `champion` does. One without them passes its say to the agents that it is
            `made_of`. If none has a say, the game is one two-player hand.
        rules: A `Rules` or a small game's name, which overrules the agents.
        changes: Rule options that replace those of the game. They may settle a disagreement.

    Raises:
        ValueError: If the agents were trained for games that differ even after the changes.
    """

    def changed(game: Rules) -> Rules:
        return rules_from(changed_options(game, dict(changes or {})))

    if rules is not None:
        return changed(game_rules(rules))
    games = {changed(game_rules(agent.trained_rules)): agent_name(agent) for agent in with_a_say(agents)}
    if len(games) > 1:
        raise ValueError(
            f"the agents were trained for different games ({_disagreement(games)}); say which to play, with "
            "--game, --players, --episode or --rule (in Python, rules=)"
        )
    return next(iter(games), None) or changed(STANDARD_HAND)


def with_a_say(agents: Iterable[object]) -> Iterator[Any]:
    """Those of the agents, or of their parts, that were trained for one game."""
    for agent in members_of(*agents):
        if not getattr(agent, "trained_rules", None):
            yield from with_a_say(getattr(agent, "made_of", ()))
        elif not getattr(agent, "plays_any_game", False):
            yield agent


def _disagreement(games: Mapping[Rules, str]) -> str:
    options = [asdict(game) for game in games]
    differing = [key for key in options[0] if any(each[key] != options[0][key] for each in options)]
    shown = (", ".join(f"{key}={_option_text(each[key])}" for key in differing) for each in options)
    return "; ".join(sorted(f"{name}: {text}" for name, text in zip(games.values(), shown, strict=True)))


def game_text(rules: Rules) -> str:
    """The table, the episode, and those rules that are not the usual ones."""
    return ", ".join([f"{rules.num_players} players", f"one {rules.episode}", *variants(rules)])


def variants(rules: Rules) -> list[str]:
    """Each option that is not the usual one for this table and episode, as `name=value`."""
    usual = asdict(Rules(num_players=rules.num_players, episode=rules.episode))
    return [f"{name}={_option_text(value)}" for name, value in asdict(rules).items() if value != usual[name]]


def _option_text(value: object) -> str:
    """A rule option's value as it is typed."""
    return " ".join(value) if isinstance(value, tuple) else str(value)
