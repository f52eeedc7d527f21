"""What a verified token, a binding and a rule add to a read."""

from rig import load, records, report, servers, upstream
from rig.bench import Bench
from rig.load import Load

CALLERS = 100


def measure(bench: Bench) -> None:
    rule = {"if": 'args.id > 0 && caller.claims.tenant != "closed"', "else": "Not for you."}
    tools = records.reads(scopes=[upstream.SCOPE], allow=[rule])
    guarded = servers.selection(bench, tools, bind={"header.X-Tenant": "caller.claims.tenant"})
    cases = {
        "plain": (servers.strait(bench, servers.selection(bench, records.reads())), Load()),
        "token, binding and rule": (
            servers.strait(bench, guarded, *bench.upstream.issuer_flags()),
            Load(tokens=bench.upstream.tokens(CALLERS)),
        ),
    }
    report.table("A read under policy", load.compare(bench, cases), [load.CPU])
