"""Writes the scripted agents' exact exploitability, and its CPU time, into docs/exploitability.md."""

import time

from pages import publish, run_parts, table

from scat_agents.exact import exploitability

AGENTS = ("random", "greedy", "expert")


def figures() -> None:
    def row(agent: str) -> list[str]:
        tiny, start = exploitability(agent, "tiny"), time.process_time()  # which has compiled it all
        small = exploitability(agent, "small")
        return [f"`{agent}`", f"{tiny:.4f}", f"{small:.4f}", f"{time.process_time() - start:.1f} s"]

    publish(
        "exploitability.md",
        "exact",
        table(["agent", "`tiny`", "`small`", "time on `small`"], map(row, AGENTS)),
    )


if __name__ == "__main__":
    run_parts(__doc__, figures)
