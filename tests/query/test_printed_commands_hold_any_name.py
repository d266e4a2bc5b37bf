import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hearth.query.diagnosis.freeing import freeing, openstack
from hearth.query.quoting import shell
from hearth.text.entries import format_entries, parse_entries
from tests.cli.stacks import NET, ids, resources
from tests.support.commands import paste
from tests.support.waiting import eventually

NAMES = ["--all", "a,b", " a", "a ", "a  b", 'it\'s "$(x)"', "a@b", "a\nb", "\x1b[2J\x00", '["a"]']


@pytest.mark.slow
def test_each_printed_abandon_leaves_its_own_object_and_no_other(tenant, hearth, cluster):
    stack = tenant.stack("web", resources(a=NET, b=NET, **dict.fromkeys(NAMES, NET)), stuckAfter="1s")
    stack.ready()
    made = ids(hearth, "web")
    ports = {
        name: tenant.cloud.post("network", "/ports", {"port": {"network_id": network}})["port"]["id"]
        for name, network in made.items()
    }
    stack.delete().until(lambda status: len(status.get("blockers", ())) == len(made))
    for blocker in hearth("why", "web", "-o", "json").json["blockers"]:
        if blocker["path"] in NAMES:
            said = paste(cluster, blocker["remedies"][-1]["command"])
            assert [name for name in made if made[name] in said] == [blocker["path"]]
    stack.until(lambda status: {each["path"] for each in status["blockers"]} == {"a", "b"})

    for port in ports.values():
        tenant.cloud.delete("network", f"/ports/{port}")
    stack.annotate(requestedAt="now")
    stack.gone()
    left = {each["id"] for each in tenant.cloud.owned("networks")}
    assert {name for name in made if made[name] in left} == set(NAMES)


def test_replace_takes_any_name_and_spares_its_lookalikes(tenant, hearth, cluster):
    odd = [name for name in NAMES if "\x00" not in name]
    stack = tenant.stack("web", resources(a=NET, b=NET, **dict.fromkeys(odd, NET)))
    stack.ready()
    before = ids(hearth, "web")
    for name in odd:
        paste(cluster, shlex.join(["hearth", "replace", "-n", tenant.namespace, "web", "--", name]))
    eventually(lambda: not {before[name] for name in odd} & set(ids(hearth, "web").values()))
    stack.ready()
    assert {name for name, now in ids(hearth, "web").items() if now == before[name]} == {"a", "b"}


def test_a_path_is_not_taken_for_another_resources_path_and_id(tenant, hearth):
    key = {"type": "OS::Nova::KeyPair", "properties": {"name": "ops"}}
    stack = tenant.stack("web", resources(**{"key@ops": NET, "key": key}))
    stack.ready()
    before, keys = ids(hearth, "web"), tenant.cloud.owned("keypairs")
    hearth.ok("replace", "web", "key@ops")
    eventually(lambda: ids(hearth, "web")["key@ops"] != before["key@ops"])
    assert tenant.cloud.owned("keypairs") == keys


@settings(derandomize=True, max_examples=100, database=None, deadline=None)
@given(st.sets(st.text('a,@ \n"[]\\%é', min_size=1, max_size=6), max_size=3))
def test_an_annotation_gives_its_entries_back(entries):
    assert parse_entries(format_entries(entries).strip()) == entries


@pytest.mark.parametrize("entries", [["a@1", "b/0@2"], ["a%2Cb@1"], ["[a]@1", "a\\b@2"], ['"a"@1']])
def test_plain_entries_are_separated_by_commas_and_never_unescaped(entries):
    assert format_entries(entries) == ",".join(entries)
    assert parse_entries(" , ".join(entries) + ",") == set(entries)


def test_a_shell_gets_the_words_back_from_one_printable_line():
    words = [name.replace("\x00", "1") for name in NAMES] + ["", "\\'!\té\u202e"]
    command = shell("printf", r"%s\0", *words)
    assert command.isprintable()
    printed = subprocess.run(["bash", "-c", command], capture_output=True, check=True).stdout.decode()
    assert printed.split("\0")[:-1] == words


def test_a_holders_name_is_not_taken_for_an_option():
    words = freeing({"type": "keypair", "id": "--user  x"}, {"type": "OS::Nova::KeyPair", "id": ""})
    assert openstack(*words) == "openstack keypair delete -- '--user  x'"
