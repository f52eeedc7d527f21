"""Load from wrk, and what it cost the server."""

import json
import subprocess
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from statistics import median

from harness import process
from harness.paths import debian_libraries, installed
from rig import messages, records
from rig.bench import Bench, WrongAnswer
from rig.report import Figures
from rig.servers import Server, Starting

CPU, RATE, MEMORY = "CPU µs a call", "calls a second", "MiB"
ROUNDS = 9
PATIENCE_SECONDS = 10
# No two calls have the same arguments, so no write is a repeat and no cache could help.
_FIRST_NUMBERS = count(10**9, 10**8)


@dataclass(frozen=True)
class Load:
    calls: Sequence[messages.Message] = (messages.READ,)
    tokens: Sequence[str] = ()
    connections: int = 32
    proxied: bool = False
    """The answer is the bare record, with no JSON-RPC around it."""
    tolerated: Collection[str] = ()
    """The error codes that are right answers."""


@dataclass
class Round:
    outcomes: Counter[str]
    seconds: float
    cpu_seconds: float
    p99_ms: float

    def figures(self) -> Figures:
        calls = self.outcomes.total()
        return {CPU: self.cpu_seconds / calls * 1e6, RATE: calls / self.seconds}


def apply(bench: Bench, server: Server, load: Load, seconds: int) -> Round:
    job = bench.folder() / "job.lua"
    fields = {"first": next(_FIRST_NUMBERS), "last_value": records.LAST_VALUE}
    job.write_text(f"return {_lua(asdict(load) | fields)}")
    command = [installed("wrk", "usr/bin/wrk"), "--threads=1", f"--duration={seconds}"]
    command += [f"--connections={load.connections}", f"--timeout={PATIENCE_SECONDS}"]
    command += ["--script", Path(__file__).with_name("calls.lua")]
    command += [f"http://127.0.0.1:{server.port}", "--", job]
    libraries = debian_libraries(installed("wrk", "usr"))
    env = process.environment(job.parent, PATIENCE=str(PATIENCE_SECONDS), **libraries)

    before = server.cpu_seconds()
    wrk = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    cpu_seconds = server.cpu_seconds() - before

    lines = [line.split() for line in wrk.stdout.splitlines() if line.strip()]
    outcomes = +Counter({line[1]: int(line[2]) for line in lines if line[0] == "outcome"})
    if not outcomes["ok"] or outcomes.keys() - {"ok", *load.tolerated}:
        raise WrongAnswer(f"{dict(outcomes)}\n{wrk.stderr}")
    figures = {line[1]: float(line[2]) for line in lines if line[0] == "figure"}
    return Round(outcomes, cpu_seconds=cpu_seconds, **figures)


def compare(bench: Bench, cases: dict[str, tuple[Starting, Load]]) -> dict[str, Figures]:
    """The servers take turns, so that a slow spell of the machine falls on all of them."""
    with ExitStack() as stack:
        running = {name: stack.enter_context(start) for name, (start, _) in cases.items()}

        def turn(seconds: int) -> dict[str, Figures]:
            return {
                name: apply(bench, running[name], load, seconds).figures()
                for name, (_, load) in cases.items()
            }

        turn(min(bench.seconds, 2))
        turns = [turn(bench.seconds) for _ in range(ROUNDS)]
        return {
            name: medians([one[name] for one in turns]) | {MEMORY: server.resident_mib()}
            for name, server in running.items()
        }


def medians(samples: Sequence[Figures]) -> Figures:
    return {column: median(sample[column] for sample in samples) for column in samples[0]}


def _lua(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"[{_lua(key)}]={_lua(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "{" + ",".join(map(_lua, value)) + "}"
    return json.dumps(value)
