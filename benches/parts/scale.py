"""Ten times the document, the tools, the answer, the callers and the ledger."""

from parts import writes
from rig import first_list, load, records, report, servers
from rig.bench import Bench
from rig.load import Load

PER_CALL = (load.CPU, load.MEMORY)


def measure(bench: Bench) -> None:
    for grow in (_document, _tools, _answer, _callers, _ledger):
        grow(bench)


def _document(bench: Bench) -> None:
    selections = {}
    for copies in (2_500, 25_000):
        document = bench.saved(records.document(copies))
        name = f"{document.stat().st_size / 1e6:.1f} MB"
        selections[name] = servers.selection(bench, records.reads(10), document)
    rows = first_list.compare(
        bench, lambda: {name: servers.strait(bench, one) for name, one in selections.items()}, 10
    )
    report.table("Ten times the document", rows, first_list.COLUMNS)


def _tools(bench: Bench) -> None:
    document = bench.saved(records.document(500))
    counts = {f"{count} tools": count for count in (50, 500)}
    selections = {
        name: servers.selection(bench, records.reads(count), document)
        for name, count in counts.items()
    }

    def starts() -> dict[str, servers.Starting]:
        return {name: servers.strait(bench, one) for name, one in selections.items()}

    rows = first_list.compare(bench, starts, counts)
    calls = load.compare(bench, {name: (start, Load()) for name, start in starts().items()})
    for name, row in rows.items():
        row[load.CPU] = calls[name][load.CPU]
    report.table("Ten times the tools", rows, [*first_list.COLUMNS, load.CPU])


def _answer(bench: Bench) -> None:
    tools = records.reads(output={"max_bytes": 200_000})
    cases = {
        size: (servers.strait(bench, servers.selection(bench, tools, url=bench.api(size))), Load())
        for size in ("1kB", "10kB", "100kB")
    }
    report.table("Ten times the answer", load.compare(bench, cases), PER_CALL)


def _callers(bench: Bench) -> None:
    selection = servers.selection(bench, records.reads())
    tokens = bench.upstream.tokens(10_000)
    cases = {
        f"{count:,} callers": (
            servers.strait(bench, selection, *bench.upstream.issuer_flags()),
            Load(tokens=tokens[:count]),
        )
        for count in (100, 1_000, 10_000)
    }
    report.table("Ten times the callers", load.compare(bench, cases), PER_CALL)


def _ledger(bench: Bench) -> None:
    """Real writes fill the ledger, so its size follows from the duration."""
    start, writing = writes.case(bench)
    with start as server:
        rows = {}
        target = recorded = load.apply(bench, server, writing, bench.seconds).outcomes.total()
        while len(rows) < 2:
            done = load.apply(bench, server, writing, bench.seconds)
            if recorded >= target:
                memory = {load.MEMORY: server.resident_mib()}
                rows[f"from {recorded:,} writes"] = done.figures() | memory
                target *= 10
            recorded += done.outcomes.total()
    report.table("Ten times the ledger", rows, [*PER_CALL, load.RATE])
