"""Prints docs/reference/types.md, for `make docs`. Types from other packages are left out."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from hearth.cloud.wire import Json
from hearth.resources.catalog import built_in_types
from hearth.resources.description import describe, rows
from hearth.resources.unsupported import UNSUPPORTED

_INTRODUCTION = """\
# Resource types

<!-- Generated from the types' declarations by `make docs`. Do not edit. -->

`hearth types` prints the same, along with any types that [other packages](../guides/extending.md) add.

"On change" is what a new value does to an existing resource: `update` changes it in place, `replace` makes a
new one, and `refuse` rejects the template. Some properties depend on the values, such as a server's image;
`hearth plan` gives the answer for a given change.
"""


def markdown() -> str:
    types = [describe(declared) for declared in built_in_types().values()]
    links = [(f"[{each['name']}](#{_anchor(each['name'])})", each["summary"]) for each in types]
    blocks = [_INTRODUCTION.rstrip(), _table(("Type", "What it is"), links)]
    for each in types:
        blocks += _section(each)
    return "\n\n".join([*blocks, *_unsupported()]) + "\n"


def _section(described: Json) -> Iterator[str]:
    yield f"## {described['name']}"
    yield described["summary"]
    if properties := [(f"`{name}`", *rest) for name, *rest in rows(described["properties"])]:
        yield _table(("Property", "Type", "On change", "Description"), properties)
    if policy := [(f"`{name}`", kind, text) for name, kind, _, text in rows(described["updatePolicy"])]:
        yield _table(("Update policy", "Type", "Description"), policy)
    attributes = [
        (f"`{name}`", each["description"] + (" Secret." if each["secret"] else ""))
        for name, each in described["attributes"].items()
    ]
    if attributes:
        yield _table(("Attribute", "Description"), attributes)


def _unsupported() -> Iterator[str]:
    yield "## Heat's other types"
    yield (
        "A template with one of these is refused before anything is created. To run the rest of it, map the "
        "type to `OS::Heat::None` or to a template of your own in an environment's `resource_registry`."
    )
    names = defaultdict(list)
    for name, advice in UNSUPPORTED.items():
        names[name.rpartition("::")[0], advice].append(f"`{name}`")
    yield _table(("Types", "What to do"), [(", ".join(each), advice) for (_, advice), each in names.items()])


def _table(heads: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    every = [heads, ["---"] * len(heads), *lines]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in every)


def _anchor(name: str) -> str:
    return name.replace(":", "").lower()


if __name__ == "__main__":
    sys.stdout.buffer.write(markdown().encode())
