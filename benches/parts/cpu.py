"""CPU for one read of a 1 kB record, beside the peers and a plain proxy."""

from rig import load, records, report, servers
from rig.bench import Bench
from rig.load import Load


def measure(bench: Bench) -> None:
    document = bench.saved(records.document())
    starts = {"Strait": servers.strait(bench, servers.selection(bench, records.reads(), document))}
    starts |= servers.peers(bench, document, list(records.reads()))
    cases = {name: (start, Load()) for name, start in starts.items()}
    if not bench.alone:
        cases["nginx, as a proxy"] = (servers.proxy(bench), Load(proxied=True))
    report.table("One read of a 1 kB record", load.compare(bench, cases), [load.CPU])
