"""Figures as Markdown tables."""

from collections.abc import Sequence

Figures = dict[str, float]


def table(title: str, rows: dict[str, Figures], ratios: Sequence[str] = ()) -> None:
    """The columns in `ratios` also show each row as a multiple of the first."""
    first = next(iter(rows.values()))

    def cell(row: Figures, column: str) -> str:
        if column not in row:
            return ""
        value = row[column]
        text = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        if column in ratios and row is not first:
            text += f" ({value / first[column]:.2f}x)"
        return text

    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    lines = [["", *columns]]
    lines += [[name, *(cell(row, column) for column in columns)] for name, row in rows.items()]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|", flush=True)
