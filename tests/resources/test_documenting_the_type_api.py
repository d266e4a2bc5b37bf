from pathlib import Path

from hearth.resources.api import Context, ResourceType, RestType
from tests.resources.api_reference import exports, is_class, markdown, members


def test_every_export_and_each_of_its_methods_is_described():
    bare = [entry.name for _, entry in exports() if not entry.doc]
    for exported, entry in exports():
        methods = [each for each in members(exported) if "(" in each.signature] if is_class(exported) else []
        bare += [f"{entry.name}.{each.name}" for each in methods if not each.doc]
    assert bare == []


def test_every_hook_and_every_member_of_the_context_is_described():
    described = {each.name for each in (*members(ResourceType), *members(RestType)) if each.doc}
    assert {name for name in dir(RestType) if name[0] != "_"} - described == set()
    described = {each.name for each in members(Context) if each.doc}
    assert {name for name in dir(Context) if name[0] != "_"} - described == set()


def test_the_reference_is_up_to_date():
    written = (Path(__file__).parents[2] / "docs/reference/type-api.md").read_text(encoding="utf-8")
    assert written.splitlines() == markdown().splitlines(), (
        "docs/reference/type-api.md is stale: run `make docs`"
    )
