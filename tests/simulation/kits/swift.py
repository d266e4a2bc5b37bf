"""Containers, and the guests that are served through Swift."""

from tests.simulation.kits.signals import deploy_on, polling_server
from tests.simulation.kits.traits import Traits


def containers(d):
    box = {
        "name": d.pick("name", None, "containers-box", "containers-box-2"),
        "X-Container-Read": d.pick("read", None, ".r:*", ".r:*, .rlistings"),
        "X-Container-Meta": d.pick("meta", None, {"Web_Index": "a"}, {"web-index": "b", "size": 1}),
        "X-Account-Meta": d.fixed("account", None, {"Temp-URL-Key-2": "second"}),
    }
    d.add("box", "Swift::Container", **box, PurgeOnDelete=d.pick("purge", None, True))
    if d.maybe("bucket"):
        access = d.pick("access", None, "PublicRead", "AuthenticatedRead")
        tags = d.pick("tags", None, [{"Key": "team", "Value": "web"}])
        d.add("bucket", "AWS::S3::Bucket", AccessControl=access, Tags=tags)


def uploads(d):
    if d.maybe("plain"):
        handle = d.add("plain_handle", "Heat::WaitConditionHandle", signal_transport="TEMP_URL_SIGNAL")
        wait = d.add("plain_wait", "Heat::WaitCondition", handle=handle, timeout=60)
    else:
        handle = d.add("handle", "Heat::SwiftSignalHandle")
        wait = d.add("wait", "Heat::SwiftSignal", handle=handle, timeout=d.pick("timeout", 5, 60))
    d.add("after", "Neutron::Net", {"depends_on": [wait.name]}, **d.labels("after"))


def mailboxes(d):
    places = None, None, {"object": "plan"}, {"container": "plans"}, {"container": "plans", "object": "one"}
    polling = {"software_config_transport": d.pick("transport", None, *["POLL_TEMP_URL"] * 3)}
    if polling["software_config_transport"]:
        polling["deployment_swift_data"] = d.pick("place", *places)
    if d.fixed("elsewhere", False, True):
        server = d.add("server", "Heat::DeployedServer", **polling)
    else:
        server = polling_server(d, **polling)
    deploy_on(d, server, signal_transport=d.pick("answers", None, "NO_SIGNAL", *["TEMP_URL_SIGNAL"] * 2))


KITS = {containers: Traits(), uploads: Traits(), mailboxes: Traits()}
MAILBOX_KITS = {uploads, mailboxes}
