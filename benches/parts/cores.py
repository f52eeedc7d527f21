"""The gain from a second core."""

from rig import load, records, report, servers
from rig.bench import Bench
from rig.load import Load


def measure(bench: Bench) -> None:
    selection = servers.selection(bench, records.reads())
    second = "two cores" if len(bench.cores) > 2 else "two cores, one shared with the load"
    cases = {
        "one core": (servers.strait(bench, selection), Load()),
        second: (servers.strait(bench, selection, cores=2), Load()),
    }
    report.table("A second core", load.compare(bench, cases), [load.CPU, load.RATE])
