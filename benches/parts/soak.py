"""Reads and writes on 1,000 connections, while the API fails one request in twenty."""

from collections import Counter

from rig import load, messages, records, report, servers
from rig.bench import Bench
from rig.load import Load

CONNECTIONS = 1_000
# Long enough for a call that hangs to run out of wrk's patience.
SHORTEST_ROUND_SECONDS = 3 * load.PATIENCE_SECONDS
FAULT_CODES = (
    "outcome_unknown",
    "rate_limited",
    "timeout",
    "upstream_contract",
    "upstream_unavailable",
)


def measure(bench: Bench) -> None:
    tools = records.reads() | records.write()
    selection = servers.selection(
        bench, tools, url=bench.api("faulty"), timeout="3s", max_in_flight=2 * CONNECTIONS
    )
    calls = [messages.WRITE, *[messages.READ] * 8]
    mixed = Load(calls, bench.upstream.tokens(CONNECTIONS), CONNECTIONS, tolerated=FAULT_CODES)
    rounds = max(1, min(10, bench.soak_seconds // SHORTEST_ROUND_SECONDS))
    seconds = bench.soak_seconds // rounds

    rows, outcomes = {}, Counter()
    with servers.strait(bench, selection, *bench.upstream.issuer_flags()) as server:
        # Each round ends with every client hanging up in the middle of a call.
        for number in range(1, rounds + 1):
            done = load.apply(bench, server, mixed, seconds)
            outcomes += done.outcomes
            rows[f"after {number * seconds} s"] = done.figures() | {
                "p99 ms": done.p99_ms,
                load.MEMORY: server.resident_mib(),
                "open files": server.open_files(),
            }
    report.table(f"A soak on {CONNECTIONS:,} connections", rows, [load.MEMORY])
    report.table("Its answers", {code: {"calls": n} for code, n in outcomes.most_common()})
