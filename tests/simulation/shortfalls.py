"""Some histories run on a cloud that is old, lacks extensions or services, or is wrong about itself."""

import re

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import Discovery
from hearth.sandbox.openstack.core.world import CONTENTS

SHORTFALLS = (
    *("an older release", "absent extensions", "absent services"),
    *("misleading discovery", "the cloud is upgraded"),
)

_QUEENS = {Api.COMPUTE: "2.60", Api.VOLUME: "3.50", Api.IMAGE: "2.6", Api.LOAD_BALANCER: "2.5"}
_TRAIN = {Api.COMPUTE: "2.79", Api.VOLUME: "3.59", Api.IMAGE: "2.9", Api.LOAD_BALANCER: "2.13"}
_NEWTON = {Api.COMPUTE: "2.38", Api.VOLUME: "3.15"}
_EXTENSIONS = ("router", "trunk", "qos", "subnet_allocation", "address-scope", "rbac-policies")
_FINER_EXTENSIONS = (
    "extraroute-atomic",
    "binding",
    "standard-attr-tag",
    "allowed-address-pairs",
    "project-id",
)
_NEEDS = re.compile(r"needs (?:the extension (\S+).*?|version .*?) of \w+ \(([a-z-]+)\)")


def draw_shortfalls(journal, faults):
    random = journal.random("shortfalls")
    if random.random() < 0.25:
        faults.newest = dict(random.choice((_NEWTON, _QUEENS, _QUEENS, _TRAIN)))
        journal.count("an older release", faults.newest)
    if random.random() < 0.25:
        faults.absent_extensions = set(random.sample(_EXTENSIONS, random.choice((1, 3, 6))))
        faults.absent_extensions.update(random.sample(_FINER_EXTENSIONS, random.choice((0, 2, 5))))
        journal.count("absent extensions", sorted(faults.absent_extensions))
    if random.random() < 0.2:
        faults.discovery = random.choice((Discovery.FORBIDDEN, Discovery.UNDERSTATED, Discovery.OVERSTATED))
        journal.count("misleading discovery", faults.discovery)
    if random.random() < 0.15:
        faults.absent = set(CONTENTS)
        journal.count("absent services", sorted(faults.absent))


def supply(journal, faults, message):
    """Give the cloud what a Stack says that it lacks, and nothing else."""
    faults.absent -= {api for api in faults.absent if api.label in message}
    if needs := _NEEDS.search(message):
        journal.count("the cloud is upgraded", needs[0])
        if needs[1]:
            faults.absent_extensions.discard(needs[1])
        else:
            faults.newest.pop(Api(needs[2]), None)
