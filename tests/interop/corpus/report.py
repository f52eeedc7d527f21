"""What a run found in one document, and the figures for many."""

from collections import Counter
from dataclasses import dataclass, field

SHOWN_PER_KIND = 3
SHOWN_UNCHECKED = 30
SHOWN_CHARACTERS = 900


class Faults(dict[str, list[str]]):
    """The cases of each kind of fault."""

    def add(self, kind: str, case: str) -> None:
        self.setdefault(kind, []).append(case[:SHOWN_CHARACTERS])

    def __str__(self) -> str:
        return "\n".join(
            f"{kind} ({len(cases)})" + "".join(f"\n    {case}" for case in cases[:SHOWN_PER_KIND])
            for kind, cases in self.items()
        )


@dataclass
class Report:
    name: str
    stopped: str | None = None
    """The message of a command that exited with status 1."""
    operations: int = 0
    unsupported: dict[str, str] = field(default_factory=dict)
    tools: int = 0
    left_out: list[str] = field(default_factory=list)
    """Optional inputs that are no arguments, each with a warning."""
    largest: tuple[int, str] = (0, "")
    seconds: Counter[str] = field(default_factory=Counter)

    calls: int = 0
    calls_checked: int = 0
    dialect_calls: int = 0
    tools_checked: int = 0
    never_checked: list[str] = field(default_factory=list)
    refusals: Counter[str] = field(default_factory=Counter)
    """Calls that fit the definition and were rightly refused, by the rule that it cannot show."""
    tolerated: Counter[str] = field(default_factory=Counter)
    """Calls that were sent although a literal reading of the document forbids them."""
    unspecified: Counter[str] = field(default_factory=Counter)
    """Calls that were sent in a spelling on which OpenAPI is silent."""

    definition_faults: Faults = field(default_factory=Faults)
    request_faults: Faults = field(default_factory=Faults)


def summary(reports: list[Report]) -> str:
    def total(name: str) -> int:
        return sum(getattr(report, name) for report in reports)

    def counted(name: str) -> list[tuple[str, float]]:
        return sum((getattr(report, name) for report in reports), Counter()).most_common()

    size, tool = max(report.largest for report in reports)
    never = [f"  none: {report.name}, {one}" for report in reports for one in report.never_checked]
    lines = [
        f"{len(reports)} documents, {total('operations')} operations, {total('tools')} tools",
        *(
            f"  unsupported: {report.name}, {operation}: {why}"
            for report in reports
            for operation, why in report.unsupported.items()
        ),
        *(f"  left out: {report.name}, {one}" for report in reports for one in report.left_out),
        f"largest definition: {size} bytes ({tool})",
        f"{total('calls')} calls, {total('calls_checked')} accepted and checked",
        *(f"  {count} refused for {kind}" for kind, count in counted("refusals")),
        *(f"  {count} sent against the letter of {kind}" for kind, count in counted("tolerated")),
        *(f"  {count} sent but not checked: {kind}" for kind, count in counted("unspecified")),
        f"{total('dialect_calls')} calls repeated in a strict dialect's own spelling",
        f"{total('tools_checked')} tools with a checked request",
        *never[:SHOWN_UNCHECKED],
        "seconds: " + ", ".join(f"{name} {spent:.0f}" for name, spent in counted("seconds")),
    ]
    return "\n".join(lines)
