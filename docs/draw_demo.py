"""Runs `hearth demo`, and draws what it prints as demo.svg, the picture in the README.

The lines about single resources are left out. Ids differ in each run, so `make docs` does not run this.
"""

import io
import re
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

PICTURE = Path(__file__).parent / "demo.svg"
_LEFT_OUT = re.compile(
    r"(creating|ready|deleting|blocked|gone) |[├│└ ]+─|Output |.*(_IN_PROGRESS|waiting for)"
)
_STYLES = {
    r"^== .*": "bold cyan",
    r"^\$ .*": "bold white",
    r"\w+_COMPLETE": "bold green",
    r"\w+_FAILED|InUse": "bold red",
    r"^  \| .*": "yellow",
}


def excerpt(printed):
    story = printed[printed.index("== ") : printed.index("That took")]
    kept = "\n".join(line for line in story.splitlines() if not _LEFT_OUT.match(line))
    # The tree's heading repeats the last line of progress.
    return re.sub(r"(?m)^(.+)\n\n\1$", r"\1", kept)


def drawn(story):
    text = Text(story)
    for pattern, style in _STYLES.items():
        text.highlight_regex(f"(?m){pattern}", style)
    console = Console(record=True, file=io.StringIO(), width=max(map(len, story.splitlines())) + 1)
    console.print(text)
    picture = console.export_svg(title="make demo", theme=MONOKAI, unique_id="demo")
    # Rich's font would be fetched from the web.
    picture = re.sub(r"(?s)\s*(@font-face \{.*?\}|<!--.*?-->)", "", picture)
    return picture.replace("Fira Code,", "Menlo, Consolas, DejaVu Sans Mono,")


if __name__ == "__main__":
    demo = subprocess.run(
        [sys.executable, "-m", "hearth", "demo"], stdout=subprocess.PIPE, text=True, check=True
    )
    PICTURE.write_text(drawn(excerpt(demo.stdout)))
