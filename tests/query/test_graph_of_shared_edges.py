"""The ledger stores a long list of edges once, and `hearth graph` still shows what needs what."""

import pytest

from tests.engine.shapes import NOTHING, many
from tests.support.stacks import hot


@pytest.mark.parametrize(("size", "arrows", "shared"), [(17, 17 * 17, 0), (50, 50 + 50, 1)])
def test_every_arrow_is_drawn_unless_they_are_too_many(size, arrows, shared, tenant, hearth):
    first = many("first", size, lambda _: NOTHING)
    tenant.stack("web", hot(first | many("then", size, lambda _: NOTHING | {"depends_on": [*first]}))).ready()
    graph = hearth.ok("graph", "web", "-o", "json").json
    assert (len(graph["edges"]), len(graph["nodes"])) == (arrows, 2 * size + shared)
    assert hearth.ok("graph", "web").out.count(f"all of {size}") == shared
