"""The figures, as Markdown."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    measure: str
    atajo: str
    peers: str = ""
    target: str = ""
    met: bool = True


def render(rows: Iterable[Row]) -> str:
    lines = ["| Measure | Atajo | Peers | Target |", "|---|---|---|---|"]
    for row in rows:
        target = row.target if row.met else f"{row.target}: **missed**"
        lines.append(f"| {row.measure} | {row.atajo} | {row.peers} | {target} |")
    return "\n".join(lines)
