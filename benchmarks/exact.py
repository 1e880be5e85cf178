"""Writes the scripted agents' exact exploitability into docs/exploitability.md."""

from pages import publish, run_parts, table

from scat_agents.exact import exploitability

AGENTS, GAMES = ("random", "greedy", "expert"), ("tiny", "small")


def figures() -> None:
    rows = ([f"`{agent}`", *(f"{exploitability(agent, game):.4f}" for game in GAMES)] for agent in AGENTS)
    publish("exploitability.md", "exact", table(["agent", *(f"`{game}`" for game in GAMES)], rows))


if __name__ == "__main__":
    run_parts(__doc__, figures)
