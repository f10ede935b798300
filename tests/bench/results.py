"""What a benchmark yields, and how that becomes the tables of docs/performance.md."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs/performance.md"


def middle_half(seconds: list[float]) -> tuple[float, float]:
    lower, _, upper = statistics.quantiles(seconds, method="inclusive") if len(seconds) > 1 else 3 * seconds
    return lower, upper


def shown(seconds: list[float]) -> str:
    """The median, and in brackets the least and the greatest time."""
    median = statistics.median(seconds)
    scale, unit = (1, "s") if median >= 0.1 else (1e3, "ms") if median >= 1e-3 else (1e6, "us")
    return f"{median * scale:.3g} {unit} ({min(seconds) * scale:.3g} to {max(seconds) * scale:.3g})"


@dataclass
class Figure:
    """A result with no other system beside it."""

    work: str
    result: str

    HEADER = "| Work | Result |\n|---|---|"

    def __str__(self) -> str:
        return f"| {self.work} | {self.result} |"


@dataclass
class Row:
    work: str
    beside: str
    ours: list[float]
    theirs: list[float]

    HEADER = "| Work | bsp | Beside | Its time | Ratio |\n|---|---|---|---|---|"

    def __str__(self) -> str:
        ratio = statistics.median(self.ours) / statistics.median(self.theirs)
        lowers, uppers = zip(middle_half(self.ours), middle_half(self.theirs), strict=True)
        mark = "~" if max(lowers) <= min(uppers) else ""
        return f"| {self.work} | {shown(self.ours)} | {self.beside} | {shown(self.theirs)} | {mark}{ratio:.2f} |"


def write_section(name: str, processor: str, results: Sequence[Row | Figure]) -> None:
    """Replaces what stands between the section's two markers in the page."""
    parts = [f"Measured on {processor}."]
    for kind, header in [(Row, Row.HEADER), (Figure, Figure.HEADER)]:
        if lines := [str(result) for result in results if isinstance(result, kind)]:
            parts.append("\n".join([header, *lines]))
    before, rest = PAGE.read_text().split(f"<!-- {name} -->\n")
    _, after = rest.split("<!-- end -->\n", 1)
    PAGE.write_text(f"{before}<!-- {name} -->\n" + "\n\n".join(parts) + f"\n\n<!-- end -->\n{after}")


def published_ratios() -> dict[tuple[str, str], tuple[str, str]]:
    """The ratio and the processor of each row of the page, by the row's work and the other system."""
    ratios, processor = {}, ""
    for line in PAGE.read_text().splitlines():
        if found := re.fullmatch(r"Measured on (.*)\.", line):
            processor = found[1]
        elif found := re.fullmatch(r"\| (.*) \| .* \| (.*) \| .* \| (~?[\d.]+) \|", line):
            ratios[found[1], found[2]] = found[3], processor
    return ratios
