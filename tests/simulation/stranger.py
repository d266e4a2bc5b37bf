"""Someone else in the same project, who leans on the Stack's objects, imitates them and meddles with them."""

from copy import deepcopy
from dataclasses import dataclass, field

from hearth.cloud.collections import Collection
from hearth.cloud.markers import Marker, marker_of, unmarked
from hearth.cloud.services import barbican, cinder, designate, keystone, manila, neutron, nova, octavia
from hearth.cloud.wire import Api
from hearth.engine.model.record import Policy
from hearth.engine.model.states import Stage
from hearth.resources.catalog import built_in_types, find_type, native_name
from tests.simulation.site import call, rows, tables

HOLDERS = (
    "port",
    "subnet",
    "floating ip",
    "rule",
    "snapshot",
    "attachment",
    "volume",
    "lock",
    "interface",
    "member",
    "record",
    "secret container",
    "share snapshot",
    "object",
    "forwarding",
    "metering rule",
    "network",
    "role assignment",
    "membership",
    "user",
    "endpoint",
)
DEEDS = (*(f"foreign {kind}" for kind in HOLDERS), "look-alike", "removed by hand", "edited by hand")
DEEDS += ("marker removed by hand", "a building server reserves a volume")

# The cloud moves these by itself, or as the rightful result of a delete: a server's frees a foreign volume.
_MAY_MOVE = {"status", "updated_at", "revision_number", "updated", "_turn", "_scheduled"}
_IN_MOTION = {
    "servers": ("task_state", "vm_state", "placed", "launched_at", "actions", "fault"),
    "volumes": ("_flags",),
    "members": ("provisioning_status", "operating_status"),
}
_OTHER_MARKER = Marker("0" * 12, "0" * 10)
_OTHER_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIE5dw6ofRdfVqNUZsNMfszLjYqRtO43ol32D1uPybOU other"


@dataclass
class Possession:
    """`undo` has the calls that take it away, and `names` the ids by which a blocker may name it."""

    holds: bool
    undo: list = field(default_factory=list)
    names: list = field(default_factory=list)
    keys: list = field(default_factory=list)
    rows: dict = field(default_factory=dict)
    contents: set = field(default_factory=set)
    """Its objects in Swift, which have no rows."""


class Stranger:
    def __init__(self, journal, cloud, operator, known, warden=None):
        self.tampered = False
        """The cloud may differ from what the ledger says."""
        self.possessions = []
        self.removed = set()
        """The ids of what the stranger has deleted, and of what may have gone along."""
        self._removals = []
        self._journal, self._cloud, self._operator, self._known = journal, cloud, operator, known
        self._warden = warden
        self._random = journal.random("stranger")
        self.from_the_start = deepcopy(rows(cloud))

    def turn_to(self, operator):
        """From now on, "the Stack" is this one."""
        self._operator = operator

    def foreign_keys(self):
        return {*self.from_the_start, *(key for possession in self.possessions for key in possession.keys)}

    def check_untouched(self):
        now = rows(self._cloud)
        for possession in self.possessions:
            lost = possession.contents and possession.contents - self._contents()
            self._journal.require(not lost, "nothing foreign is touched", f"{lost} is gone")
        for saved in (self.from_the_start, *(possession.rows for possession in self.possessions)):
            for key, before in saved.items():
                self._journal.require(key in now, "nothing foreign is touched", f"{key} is gone")
                if now[key] != before:
                    free = _MAY_MOVE.union(_IN_MOTION.get(key[0], ()))
                    changed = {
                        f: (v, now[key].get(f))
                        for f, v in before.items()
                        if f not in free and now[key].get(f) != v
                    }
                    self._journal.require(
                        not changed, "nothing foreign is touched", f"{key} has changed: {changed}"
                    )

    def give_way(self, wanted=lambda possession: possession.holds):
        """Take possessions away, as far as the cloud lets that be done now. True if none is left to."""
        self.check_untouched()
        for possession in reversed([each for each in self.possessions if wanted(each)]):
            self._journal.note("the stranger takes away", possession.names)
            possession.rows, possession.contents = {}, set()
            while possession.undo and self._undone(*possession.undo[-1]):
                possession.undo.pop()
            if not possession.undo:
                self.possessions.remove(possession)
        return not any(map(wanted, self.possessions))

    def hold(self):
        """Lean on one of the Stack's objects."""
        if record := self._one_of(lambda record: native_name(record.type) in _HOLDS):
            kind = self._random.choice(_HOLDS[native_name(record.type)])
            self._acquire(f"foreign {kind}", True, getattr(self, "_" + kind.replace(" ", "_")), record)

    def reserve(self):
        """Boot a server with one of the Stack's volumes. It stays in BUILD for a long while."""
        if record := self._one_of(lambda record: native_name(record.type) == "OS::Cinder::Volume"):
            timings = self._cloud.faults.timings
            usual, timings.server_build = timings.server_build, self._random.choice((20, 200, 2000))
            self._acquire("a building server reserves a volume", True, self._attachment, record)
            timings.server_build = usual

    def make_by_hand(self):
        """An object that is nobody's: its id, and a resource's definition that fits it."""
        type_name, fields = self._random.choice((("Cinder::Volume", {"size": 1}), ("Neutron::Net", {})))
        kind, fields = find_type(f"OS::{type_name}").collection, fields | {"name": "hand-made"}
        if (made := call(self._cloud, kind.api, "POST", kind.path, {kind.one: fields})) is None:
            return None
        self._warden.released.add(made[kind.one]["id"])
        return made[kind.one]["id"], {"type": f"OS::{type_name}", "properties": fields}

    def unmark(self):
        """As a tool does that sets a description, tags or metadata to what it thinks they should be."""
        if record := self._one_of(lambda record: record.in_cloud and not record.traits.fixed_marker):
            with self._cloud.state() as world:
                for table in tables(world).values():
                    if (row := table.get(record.physical_id)) and marker_of(row):
                        table.update(row, unmarked(row))
                        self._journal.count("marker removed by hand", record.path, record.physical_id)
            self._warden.look()

    def imitate(self):
        """Make an object with the name of one of the Stack's, and with another ledger's marker."""
        operator = self._operator
        records = [*operator.stored_records(), *(operator.leader.ledger if operator.running else ())]
        # While a create is unanswered, a look-alike of what can carry no marker passes for its outcome.
        unsafe = {r.type for r in records if r.posting or r.doubt}.intersection(dict(_NATURAL_KEYS))
        if record := self._one_of(lambda record: record.type in _IMITATED.keys() - unsafe):
            self._acquire(
                "look-alike", False, self._look_alike, record.type, record.props.get("name") or record.name
            )

    def forestall(self, types):
        """Take the names that the templates may use, before the Stack does."""
        for type_name, name in _NATURAL_KEYS:
            if type_name in types:
                self._acquire(
                    "look-alike", type_name == "OS::Nova::KeyPair", self._look_alike, type_name, name
                )

    def remove(self):
        if record := self._one_of(lambda record: native_name(record.type) in _REMOVED):
            kind = find_type(record.type).collection
            linked = [row for row in rows(self._cloud).values() if record.physical_id in row.values()]
            if self._meddle(kind.api, "DELETE", kind.at(record.physical_id)):
                self.removed.update(row.get("volume_id", row["id"]) for row in linked)
                self._removals.append((record.physical_id, kind.api, "DELETE", kind.at(record.physical_id)))
                self._journal.count("removed by hand", record.path, record.physical_id)

    def finish_removing(self):
        """An error state may have struck one of the stranger's own deletes."""
        now = {row_id: row for (_, row_id), row in rows(self._cloud).items()}
        for removal in self._removals:
            row = now.get(removal[0], {})
            if row.get("status") == "error_deleting" or row.get("vm_state") == "error":
                self._undone(*removal)

    def edit(self):
        if record := self._one_of(lambda record: record.type in _RENAMED and record.props.get("name")):
            kind = find_type(record.type).collection
            if self._meddle(kind.api, "PUT", kind.at(record.physical_id), {kind.one: {"name": "edited"}}):
                self._journal.count("edited by hand", record.path, record.physical_id)

    def _meddle(self, *request):
        if any(possession.holds for possession in self.possessions):
            return False  # it might take one of the stranger's own objects along
        before = deepcopy(rows(self._cloud))
        done = call(self._cloud, *request) is not None
        self.tampered |= done or rows(self._cloud) != before  # a call can act, and then fail
        return done

    def _one_of(self, suits):
        """Not one that is being deleted: no cloud can check for holders and delete in one step."""
        operator = self._operator
        if not operator.running or operator.contested:
            return None
        ready = [r for r in operator.leader.ledger if r.stage is Stage.READY and suits(r)]
        if self._warden:  # An old ledger does not show what is being deleted, nor what has changed hands.
            self._warden.look()
            own = [r for r in ready if r.policy is not Policy.EXTERNAL]
            ready = [r for r in own if self._warden.owns(operator.party, r.physical_id)]
        return self._random.choice(ready) if ready else None

    def _acquire(self, deed, holds, make, *arguments):
        self._new = possession = Possession(holds)
        before = rows(self._cloud)
        try:
            make(*arguments)
            self._journal.count(deed, possession.names)
        except _Refused:
            self._journal.note("the stranger fails at", deed)
        made = {key: row for key, row in rows(self._cloud).items() if key not in before}
        # A link to one of the Stack's servers goes with that server.
        possession.rows = deepcopy(
            {k: row for k, row in made.items() if k[0] not in ("attachments", "block_devices")}
        )
        possession.keys = list(made)
        possession.names += [row_id for _, row_id in made]
        self.possessions.append(possession)

    def _call(self, api, method, path, body=None, version=None):
        if (reply := call(self._cloud, api, method, path, body, version=version)) is None:
            raise _Refused
        return reply

    def _make(self, kind, **fields):
        made = self._call(
            kind.api, "POST", kind.path, {kind.one: fields} if kind.one else fields, kind.version
        )
        made = made.get(kind.one, made)
        made_id = made.get("id") or made.get("name") or barbican.id_in(made["container_ref"])
        self._new.names.append(made_id)
        self._new.undo.append((made_id, kind.api, "DELETE", kind.at(made_id)))
        return made_id

    def _undone(self, object_id, *request):
        """A delete is done once the object is gone, and anything else once it is accepted."""
        accepted = call(self._cloud, *request) is not None
        found = [row for (_, key), row in rows(self._cloud).items() if key.rpartition("/")[2] == object_id]
        if found and found[0].get("vm_state") == "soft-delete" and request[1] == "DELETE":
            call(self._cloud, Api.COMPUTE, "POST", f"/servers/{object_id}/action", {"forceDelete": None})
        if found and found[0].get("status") == "error_deleting":
            reset = {"os-reset_status": {"status": "available"}}
            call(self._cloud, Api.VOLUME, "POST", f"/volumes/{object_id}/action", reset, user="admin")
        if found and found[0].get("status") == "reserved":  # an outage struck the stranger's own attach
            for (table, link), row in rows(self._cloud).items():
                if table == "attachments" and row["volume_id"] == object_id:
                    call(self._cloud, Api.VOLUME, "DELETE", f"/attachments/{link}", version="3.27")
        balancer = found and rows(self._cloud).get(("load_balancers", found[0].get("_balancer")))
        if balancer and balancer["provisioning_status"] == "ERROR":
            balancer["provisioning_status"] = "ACTIVE"  # an admin's failover
        return not (found or object_id in self._contents()) or (accepted and request[1] != "DELETE")

    def _contents(self):
        containers = (row for (table, _), row in rows(self._cloud).items() if table == "containers")
        return {f"{row['name']}/{name}" for row in containers for name in row["_objects"]}

    def _port(self, record):
        if native_name(record.type) == "OS::Neutron::SecurityGroup":
            self._make(neutron.PORTS, network_id=self._known["private"], security_groups=[record.physical_id])
        else:
            address = [{"subnet_id": record.physical_id}]
            self._make(neutron.PORTS, network_id=record.props["network"], fixed_ips=address)

    def _subnet(self, record):
        made = self._make(neutron.SUBNETS, network_id=record.physical_id, cidr="10.8.0.0/24", ip_version=4)
        with self._cloud.state() as world:  # or the Stack's ports would draw addresses from it
            world.subnets.rows[made]["allocation_pools"] = []

    def _floating_ip(self, record):
        self._make(
            neutron.FLOATING_IPS, floating_network_id=self._known["public"], port_id=record.physical_id
        )

    def _rule(self, record):
        group = self._make(neutron.SECURITY_GROUPS, name="theirs")
        fields = {"direction": "ingress", "remote_group_id": record.physical_id}
        self._make(neutron.SECURITY_GROUP_RULES, security_group_id=group, **fields)

    def _snapshot(self, record):
        self._make(cinder.SNAPSHOTS, volume_id=record.physical_id, force=True)

    def _attachment(self, record):
        local = {
            "source_type": "image",
            "destination_type": "local",
            "uuid": self._known["cirros"],
            "boot_index": 0,
        }
        disk = {
            "source_type": "volume",
            "destination_type": "volume",
            "uuid": record.physical_id,
            "boot_index": -1,
        }
        fields = {"name": "theirs", "flavorRef": "1", "imageRef": self._known["cirros"], "networks": "none"}
        self._make(nova.SERVERS, block_device_mapping_v2=[local, disk], **fields)

    def _volume(self, record):
        """One that Nova would destroy along with the Stack's server."""
        volume = self._make(cinder.VOLUMES, size=1, name="theirs")
        with self._cloud.state() as world:
            world.volumes.update(world.volumes.rows[volume], {"status": "available"})
        path = nova.SERVERS.at(record.physical_id, "os-volume_attachments")
        body = {"volumeAttachment": {"volumeId": volume, "delete_on_termination": True}}
        self._call(Api.COMPUTE, "POST", path, body, "2.79")
        link = next(
            key
            for (table, key), row in rows(self._cloud).items()
            if table == "block_devices" and row["volume_id"] == volume
        )
        self._new.undo.append((link, Api.COMPUTE, "DELETE", f"{path}/{volume}"))

    def _lock(self, record):
        path = nova.SERVERS.at(record.physical_id, "action")
        self._call(Api.COMPUTE, "POST", path, {"lock": None})
        self._new.names.append(record.physical_id)
        self._new.undo.append((record.physical_id, Api.COMPUTE, "POST", path, {"unlock": None}))

    def _interface(self, record):
        net = self._make(neutron.NETWORKS, name="theirs")
        body = {"subnet_id": self._make(neutron.SUBNETS, network_id=net, cidr="10.9.0.0/24", ip_version=4)}
        port = self._call(
            Api.NETWORK, "PUT", neutron.ROUTERS.at(record.physical_id, "add_router_interface"), body
        )
        path = neutron.ROUTERS.at(record.physical_id, "remove_router_interface")
        self._new.undo.append((port["port_id"], Api.NETWORK, "PUT", path, body))

    def _member(self, record):
        members = Collection(
            Api.LOAD_BALANCER, octavia.POOLS.at(record.physical_id, "members"), "member", "members"
        )
        self._make(members, address="192.0.2.50", protocol_port=80)

    def _record(self, record):
        fields = {"name": f"theirs.{record.props['name']}", "type": "TXT", "records": ["theirs"]}
        if record.props["type"] != "PRIMARY":
            raise _Refused
        self._make(designate.record_sets_of(record.physical_id), **fields)

    def _secret_container(self, record):
        held = [{"name": "theirs", "secret_ref": record.reference}]
        self._make(barbican.CONTAINERS, type="generic", secret_refs=held)

    def _share_snapshot(self, record):
        self._make(manila.SHARE_SNAPSHOTS, share_id=record.physical_id)

    def _object(self, record):
        name = f"{record.physical_id}/theirs-{len(self._contents())}"
        if name in self._contents():
            raise _Refused
        self._call(Api.OBJECT_STORE, "PUT", f"/{name}", "data")
        self._new.contents.add(name)
        self._new.names += [name, f"{record.physical_id}/*"]
        self._new.undo.append((name, Api.OBJECT_STORE, "DELETE", f"/{name}"))

    def _forwarding(self, record):
        """Beside one of the Stack's, so it holds that one's floating IP, port and router."""
        inside = {"internal_port_id": record.props["internal_port"], "internal_port": 9999}
        inside["internal_ip_address"] = record.props["internal_ip_address"]
        forwardings = neutron.port_forwardings(record.props["floating_ip"])
        self._make(forwardings, protocol="tcp", external_port=9999, **inside)

    def _metering_rule(self, record):
        fields = {"metering_label_id": record.physical_id, "remote_ip_prefix": "10.89.0.0/24"}
        self._make(neutron.METERING_RULES, **fields)

    def _network(self, record):
        self._make(neutron.NETWORKS, name="theirs", tenant_id=record.physical_id)

    def _role_assignment(self, record):
        project, role = record.physical_id, f"{1:032x}"
        if record.type == "OS::Keystone::Role":
            project, role = self._known["other project"], record.physical_id
        self._join(f"/projects/{project}/users/{self._known['other user']}/roles/{role}")

    def _membership(self, record):
        self._new.names.append(user := self._known["other user"])
        self._join(keystone.GROUPS.at(record.physical_id, "users", user))

    def _join(self, path):
        link = " ".join(path.split("/")[2::2])
        if any(key == link for _, key in rows(self._cloud)):
            raise _Refused
        self._call(Api.IDENTITY, "PUT", path)
        self._new.names.append(path)
        self._new.undo.append((link, Api.IDENTITY, "DELETE", path))

    def _user(self, record):
        self._make(keystone.USERS, name="theirs", domain_id=record.physical_id)

    def _endpoint(self, record):
        place = {"interface": "public", "url": "https://theirs.example"}
        self._make(keystone.ENDPOINTS, service_id=record.physical_id, **place)

    def _look_alike(self, type_name, name):
        kind, fields = _IMITATED[type_name]
        self._make(kind, name=name, **fields)


class _Refused(Exception):
    pass


_HOLDS = {
    "OS::Neutron::Net": ["subnet"],
    "OS::Neutron::Subnet": ["port"],
    "OS::Neutron::Port": ["floating ip"],
    "OS::Neutron::Router": ["interface"],
    "OS::Neutron::SecurityGroup": ["port", "rule"],
    "OS::Cinder::Volume": ["snapshot", "attachment"],
    "OS::Nova::Server": ["lock", "volume"],
    "OS::Octavia::Pool": ["member"],
    "OS::Designate::Zone": ["record"],
    "OS::Barbican::Secret": ["secret container"],
    "OS::Manila::Share": ["share snapshot"],
    "AWS::S3::Bucket": ["object"],  # a container can be told to take its objects along
    "OS::Neutron::FloatingIPPortForward": ["forwarding"],
    "OS::Neutron::MeteringLabel": ["metering rule"],
    "OS::Keystone::Project": ["network", "role assignment"],
    "OS::Keystone::Role": ["role assignment"],
    "OS::Keystone::Group": ["membership"],
    "OS::Keystone::Domain": ["user"],
    "OS::Keystone::Service": ["endpoint"],
}
_DESCRIBED = {"description": _OTHER_MARKER.describe("")}
_IMITATED = {
    "OS::Neutron::Net": (neutron.NETWORKS, _DESCRIBED),
    "OS::Neutron::Router": (neutron.ROUTERS, _DESCRIBED),
    "OS::Neutron::SecurityGroup": (neutron.SECURITY_GROUPS, _DESCRIBED),
    "OS::Neutron::AddressScope": (neutron.ADDRESS_SCOPES, {"ip_version": 4}),
    "OS::Cinder::Volume": (cinder.VOLUMES, {"size": 1, "metadata": _OTHER_MARKER.metadata}),
    "OS::Nova::ServerGroup": (nova.SERVER_GROUPS, {"policies": ["soft-affinity"]}),
    "OS::Nova::KeyPair": (nova.KEYPAIRS, {"public_key": _OTHER_KEY}),
}
_NATURAL_KEYS = (
    ("OS::Nova::KeyPair", "key"),
    ("OS::Nova::ServerGroup", "apart"),
    ("OS::Neutron::AddressScope", "pools-scope"),
)
_RENAMED = (
    *(f"OS::Neutron::{name}" for name in ("Net", "Subnet", "Port", "Router", "SecurityGroup", "Trunk")),
    *("OS::Nova::Server", "OS::Cinder::Volume", "OS::Manila::ShareNetwork"),
    "OS::Neutron::IPsecSiteConnection",
)
_REMOVED = (*_RENAMED, "OS::Neutron::FloatingIP", "OS::Neutron::SecurityGroupRule", "OS::Glance::WebImage")
_REMOVED += ("OS::Designate::Zone", "OS::Barbican::Secret", "OS::Manila::Share", "OS::Swift::Container")
_REMOVED += tuple(name for name in built_in_types() if name.startswith("OS::Aodh::"))
