"""Results as Markdown and SVG, and their place in docs/concepts/performance.md."""

import re
from dataclasses import dataclass, field
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/concepts/performance.md"
CHART = PAGE.with_suffix(".svg")
_COLOURS = {"Heat": "#8c959f", "Hearth": "#d9480f", "Script": "#1c7ed6"}
_LABEL, _BARS, _BAR, _GAP = 130, 480, 15, 12


@dataclass
class Section:
    text: str
    bars: dict = field(default_factory=dict)
    """Seconds, by workload and contestant."""


def table(head, rows):
    lines = [head, ["---", *["--:"] * (len(head) - 1)], *rows]
    return "\n".join("| " + " | ".join(map(str, cells)) + " |" for cells in lines)


def publish(name, section):
    """Replace what stands between the page's two marks for this benchmark."""
    marks = rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)"
    page, found = re.subn(marks, lambda m: f"{m[1]}{section.text}\n{m[2]}", PAGE.read_text(), flags=re.S)
    assert found, f"{PAGE} has no marks for {name}"
    PAGE.write_text(page)
    if section.bars:
        CHART.write_text(chart(section.bars))


def chart(bars):
    scale, top, shapes = _BARS / max(bars.values()), _GAP, []
    for workload in dict.fromkeys(workload for workload, _ in bars):
        shapes.append(f'<text x="8" y="{top + 2 * _BAR - 3}">{workload}</text>')
        for contestant, colour in _COLOURS.items():
            seconds = bars[workload, contestant]
            width, label = seconds * scale, f"{contestant} {seconds:.1f} s"
            shapes += [
                f'<rect x="{_LABEL}" y="{top}" width="{width:.1f}" height="{_BAR - 2}" fill="{colour}"/>',
                f'<text x="{_LABEL + width + 5:.1f}" y="{top + _BAR - 4}">{label}</text>',
            ]
            top += _BAR
        top += _GAP
    size = f'width="{_LABEL + _BARS + 100}" height="{top}"'
    frame = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([frame, f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n"])
