import os
import pty
import re
import select
import subprocess
import sys

import pytest

from tests.cli.stacks import NET, flattened, held_delete, ids, resources
from tests.support.waiting import eventually

HOSTILE = 'a"];n9[<img src=x>\\ `b` \x1b[2J\n[bold] %%{init} fa:fa-car'


def test_the_tree_nests_resources_and_marks_the_way_to_a_blocker(tenant, hearth):
    _, port, made = held_delete(tenant, hearth)
    title, *rows = hearth.ok("tree", "shop").out.splitlines()
    assert title.startswith(f"{tenant.namespace}/shop  DELETE_FAILED")
    assert [re.match(r"(\W*\w+) +\S+ +(\w+)", row).groups() for row in rows] == [
        ("└─ network", "blocked"),
        ("   └─ private", "blocked"),
        ("      ├─ net", "queued"),
        ("      └─ subnet", "blocked"),
    ]
    assert made["network/private/subnet"] in rows[-1]
    assert f"InUse: Port lb-vip ({port})" in rows[-1]

    graph = hearth.ok("graph", "shop", "-o", "json").json
    paths = {node["node"]: node["path"] for node in graph["nodes"]}
    edges = [(paths[edge["from"]], paths[edge["to"]]) for edge in graph["edges"]]
    assert edges == [("network/private/subnet", "network/private/net")]
    assert re.search(r'\["subnet<br/>OS::Neutron::Subnet<br/>.*"\]:::blocked', hearth.ok("graph", "shop").out)


def test_names_stay_plain_text_and_secrets_stay_hidden(tenant, hearth):
    key = {"type": "OS::Nova::KeyPair", "properties": {"name": {"get_param": "key"}}}
    template = resources(**{HOSTILE: NET}, pair=key) | {
        "parameters": {"key": {"type": "string", "hidden": True}}
    }
    tenant.stack("odd", template, parameters={"key": "hunter2-hunter2"}).ready()
    assert ids(hearth, "odd")["pair"] == "******"

    tree, mermaid, dot = (
        hearth.ok(*words).out for words in (("tree", "odd"), ("graph", "odd"), ("graph", "odd", "-o", "dot"))
    )
    assert not re.search("\x1b|hunter2", tree + mermaid + dot)
    assert len(tree.splitlines()) == 3
    assert "[bold]" in tree
    nodes = [line for line in mermaid.splitlines()[1:] if "classDef" not in line]
    assert len(nodes) == 2
    assert all(re.fullmatch(r'  n\d\["([\w #;]|::|<br/>|a-c)+"\]:::ready', node) for node in nodes)
    assert len(re.findall(r'^  n\d \[label="([^"\\]|\\[\\"n])*", fillcolor="#\w+"\];$', dot, re.M)) == 2


def test_a_resource_that_failed_before_it_had_a_record_is_in_the_tree(tenant, hearth):
    port = {"type": "OS::Neutron::Port", "properties": {"network": "nowhere"}}
    tenant.stack("web", resources(port=port)).stalled("ReferenceNotFound")
    found = flattened(hearth.ok("tree", "web", "-o", "json").json)["port"]
    assert (found["state"], found["reason"]) == ("blocked", "ReferenceNotFound")


@pytest.mark.slow
def test_watching_in_a_terminal_redraws_until_the_stack_is_gone(tenant, hearth):
    stack = tenant.stack("web", resources(net=NET))
    stack.ready()
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "hearth", "tree", "web", "--watch", "-n", tenant.namespace]
    shown = bytearray()

    def shows(text):
        while select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return text in shown

    with subprocess.Popen(
        command, stdout=terminal, env=os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}
    ) as watch:
        try:
            eventually(lambda: shows("└─ net".encode()))
            stack.delete()
            eventually(lambda: shows(b"DELETE_COMPLETE"))
            assert watch.wait(30) == 0
        finally:
            watch.kill()
    os.close(screen)
    os.close(terminal)
    assert b"\x1b[2K" in shown
