"""The records of games that were played at taped tables."""

from collections.abc import Iterator

from scat_env.records import Record
from scat_env.records.recording import record_of
from scat_env.runtime.seating import agent_name
from scat_env.runtime.tables import Tables


def taped_records(tables: Tables) -> Iterator[Record]:
    """One for each table, after one episode with agents in all the seats."""
    names = list(map(agent_name, tables.agents))
    seated = tables.state["seats"]["agent"][:, : tables.rules.num_players].tolist()
    for seed, tape, agents in zip(tables.state["stream"].tolist(), tables.tapes, seated, strict=True):
        yield record_of(tables.rules, seed, tape, [names[agent] for agent in agents])
