"""Figures in Markdown tables."""

import math
from collections.abc import Iterable, Sequence


def figure(value: float | str | None) -> str:
    """To about three digits."""
    if value is None or isinstance(value, str):
        return value or ""
    if value == math.inf:
        return "not reached"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 3):.3g}"


def table(headers: Sequence[str], rows: Iterable[Sequence[float | str | None]]) -> str:
    lines = [headers, ["---", *["---:"] * (len(headers) - 1)], *(map(figure, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
