"""Takes one case through its life. Faults are gathered, so that one run shows them all."""

import re
import secrets
from dataclasses import replace

from hearth.cli.heat import adoptions
from hearth.cli.heat import stacks as heat_stacks
from hearth.cloud.client import Cloud as Client
from hearth.cloud.markers import marker_of, unmarked
from hearth.cloud.wire import Api
from hearth.engine.model.goals import Adoption
from tests.resources.neutron.scenario import view
from tests.resources.table.cases import substitute
from tests.resources.table.objects import Picture, declared, differences, has_object, read
from tests.simulation.guests import SIGNAL_URL
from tests.support.cloud import Cloud
from tests.support.heat import Heat
from tests.support.homes import Home, assert_recoverable
from tests.support.waiting import eventually

_PATIENCE = 300
TURNS = {"create": (), "update": ("update",), "replace": ("update", "replace")}


def turns(case):
    return [turn for turn in TURNS if turn == "create" or case.having(turn)]


class UnderHearth:
    def __init__(self, cloud, case, stacks):
        self.cloud, self.case, self._stacks = cloud, case, stacks
        self.faults, self.pictures = [], {}
        self.stack = self._new_stack()

    async def live(self):
        case = self.case
        await self.turn("create", case.template(), "shows")
        if not case.having("update"):
            await self._check_recovery()
        else:
            await self.turn("update", case.template("update"), "then")
            await self._check_respelling()
            await self._check_recovery()
            if case.having("update") - case.exempt("revert"):
                await self.turn("revert", case.reverted(), "shows", but=case.exempt("revert"))
        if case.having("replace"):
            await self.turn("replace", case.template(*TURNS["replace"]), None)
        for record in self.stack.ledger:
            record.baseline, record.lacks_baseline = {}, True
        self._note("drift without a baseline, as after an upgrade", await self.stack.drift())
        self._note(
            "event", (e.message for e in self.stack.events if e.reason in ("Adjusted", "UpdateIgnored"))
        )
        await self.delete()

    async def turn(self, turn, template, column, but=()):
        before = self._ids()
        await self.stack.apply(template, files=self.case.files)
        now = self.pictures[turn] = self._picture()
        self._note(f"drift after {turn}", await self.stack.drift())
        self._note(f"after {turn}", self._unexpected(now, column, but))
        self._note(f"after {turn}", self._misplaced_markers(now))
        replaced = {name for name in before if before[name] != now.ids[name]}
        expected = self.case.having("replace") if turn == "replace" else set()
        self._note(f"{turn} replaced", sorted(replaced - expected))
        self._note(f"{turn} did not replace", sorted(expected - replaced))
        old = replace(self.case, rows={name: self.case.rows[name] for name in replaced & expected})
        self._note("the old copy is left of", read(self.cloud, old, before))

    async def delete(self):
        ids = self._ids()
        await self.stack.delete()
        # A quota outlasts its resource, and has no id.
        rows = {name: row for name, row in self.case.rows.items() if "Quota" not in row["type"]}
        self._note("left after the delete", read(self.cloud, replace(self.case, rows=rows), ids))

    async def retain(self):
        """Returns how to adopt the objects."""
        before = self._picture()
        # Only the ledger has a group's members, and a generated secret.
        entries = {
            record.path: Adoption(record.physical_id, record.name, record.data)
            if record.container or record.declared.generates_secret
            else Adoption(record.physical_id)
            for record in self.stack.ledger
            if record.physical_id and not record.owner
        }
        await self.stack.delete(retain=True)
        after = replace(before, objects=read(self.cloud, self.case, before.ids))
        self._note("changed by being retained", differences(after, before, self.case.rows))
        marked = (name for name, found in after.objects.items() if marker_of(found))
        self._note("still marked", (n for n in marked if not declared(self.case.rows[n]).fixed_marker))
        return entries

    async def adopt(self, entries, before, *changes, updates=()):
        """In a new Stack, which also asks for every attribute."""
        self.stack, template = self._new_stack(), self.case.template(*changes)
        rows = {
            name: row for name, row in self.case.rows.items() if getattr(declared(row), "in_cloud", False)
        }
        asked = [(name, each) for name, row in rows.items() for each in (*declared(row).attributes, "show")]
        template["outputs"] = {" ".join(each): {"value": {"get_attr": list(each)}} for each in asked}
        self.stack.start(template, files=self.case.files, adopt=entries)
        if updates:
            plan = await self.stack.awaited_plan()
            gated = {each.name for change in plan.changes if change.gated for each in change.properties}
            assert gated == set(updates)
            self.stack.amend(approve=plan.id)
        await self.stack.done()
        after, outputs = replace(self._picture(), stack_name=before.stack_name), self.stack.outputs
        self._note("not adopted", (name for name in rows if after.ids[name] != entries[name].id))
        self._note("changed by its adoption", differences(after, before, rows))
        self._note("after its adoption", self._misplaced_markers(after, adopted=True))
        self._note("drift after its adoption", await self.stack.drift())
        self._note(
            "a marker shows in", (key for key in outputs if self.stack.ledger.head.id in str(outputs[key]))
        )
        for name, attribute in asked:
            found, value = unmarked(after.objects.get(name, {})), outputs[f"{name} {attribute}"]
            field = (
                "id" if attribute == "show" else declared(rows[name]).attributes[attribute].field or attribute
            )
            value = (value or {}).get("id") if attribute == "show" else value
            if _is_a_field(rows[name], attribute) and field in found and value != found[field]:
                self._note("attribute", [f"{name}.{attribute} is {value!r}, not {found[field]!r}"])

    async def import_from(self, heat):
        """Adopts what Heat has built, as `hearth import-heat` has it done, and lets go of it again."""
        service = Client(await self.stack.host.connect()).service(Api.ORCHESTRATION)
        root, _ = await heat_stacks.read(service, f"/stacks/{heat.stack}")
        entries, _ = await adoptions.gather(service, root, {})
        wanted = {
            path: Adoption(**each) for path, each in entries.items() if path.split("/")[0] in self.case.rows
        }
        last = turns(heat.case)[-1]
        try:
            await self.adopt(wanted, heat.pictures[last], *TURNS[last], updates=self.case.import_updates)
            await self.retain()
        finally:
            await self.stack.delete(retain=True)

    async def _check_recovery(self):
        try:
            if not self.case.exempt("recovery"):
                await assert_recoverable(self.stack)
        except AssertionError as error:
            self._note("recovery", [error])

    async def _check_respelling(self):
        if self.case.having("respell"):
            plan = await self.stack.plan(self.case.template("update", "respell"), files=self.case.files)
            self._note("respelling is a change", plan.changes)

    def _unexpected(self, now, column, but):
        known = now.ids | {"project": self.cloud.project_id}
        known["public"] = self.cloud.get("network", "/networks", {"name": "public"})["networks"][0]["id"]
        for name, row in self.case.rows.items():
            if has_object(row) and name not in now.objects:
                yield f"{name} has no object"
            elif column in row and name not in but:
                shown = view(now.objects[name])
                for key, wanted in substitute(row[column], known.__getitem__).items():
                    if shown.get(key) != wanted:
                        yield f"{name}.{key} is {shown.get(key)!r}, not {wanted!r}"

    def _misplaced_markers(self, now, adopted=False):
        for name, found in now.objects.items():
            kind, row = declared(self.case.rows[name]), self.case.rows[name]
            must = kind.carries_marker and not (adopted and kind.fixed_marker)
            if (
                must
                and name not in self.case.exempt("marker")
                and self.stack.ledger.head.id not in str(found)
            ):
                yield f"{name} has no marker"
            named = any("name" in row.get(column, ()) for column in ("with", "update", "replace"))
            generated = re.fullmatch(f"{now.stack_name}-{name}-[a-z0-9]{{12}}", str(found.get("name")))
            if (
                kind.name.startswith("OS::Neutron::")
                and "name" in kind.properties
                and not (named or generated)
            ):
                yield f"{name} has no generated name"

    def _new_stack(self):
        name, cloud = f"test{secrets.token_hex(3)}", self.cloud
        transport = cloud.transport(cloud.admin_clouds_yaml if self.case.admin else None)
        return self._stacks.new(
            name, transport=transport, timeout=_PATIENCE, home=Home(name=name), signal_url=SIGNAL_URL
        )

    def _ids(self):
        return {name: each for name, each in self.stack.ids().items() if name in self.case.rows}

    def _picture(self):
        ids = self._ids()
        return Picture(self.case, self.stack.name, ids, read(self.cloud, self.case, ids), self.stack.outputs)

    def _note(self, what, faults):
        self.faults += [f"{what}: {each}" for each in faults]


def _is_a_field(row, attribute):
    """Whether an attribute must equal the object's field of that name, if it has one."""
    kind = declared(row)
    computed = type(kind).attribute.__qualname__ != "ResourceType.attribute"
    return not computed or (
        kind.name.startswith("OS::Neutron::") and attribute not in ("subnets", "segments")
    )


class UnderHeat:
    """Its methods block."""

    def __init__(self, cloud, case):
        self.cloud, self.case, self.stack, self.pictures = cloud, case, None, {}
        self._heat = Heat(Cloud(cloud.admin, cloud.admin)) if case.admin else cloud.heat

    def live(self):
        for turn in turns(self.case):
            template = self.case.template(*TURNS[turn])
            if self.stack:
                self._heat.update(self.stack, template, timeout=_PATIENCE, files=self.case.files)
            else:
                self.stack = self._heat.create(template, expect=None, files=self.case.files)
                self._heat.wait(self.stack, "CREATE_COMPLETE", _PATIENCE)
            listed = self._heat.resources(self.stack)
            ids = {each["resource_name"]: each["physical_resource_id"] for each in listed}
            objects, outputs = read(self.cloud, self.case, ids), self._heat.outputs(self.stack)
            self.pictures[turn] = Picture(self.case, self.stack.partition("/")[0], ids, objects, outputs)

    def delete(self):
        if any(row["type"].startswith("AWS::") for row in self.case.rows.values()):
            # Heat deletes an instance's port first, which Neutron 29 forbids while it is plugged in.
            for server in self.cloud.owned("servers"):
                self.cloud.delete(Api.COMPUTE, f"/servers/{server['id']}")
            eventually(lambda: not self.cloud.owned("servers"), _PATIENCE)
        if self.stack:
            self._heat.delete(self.stack, timeout=_PATIENCE)
        if "barbican" in self.case.uses:  # Heat leaves the keys of its orders behind
            for kind, path in (("secret_containers", "containers"), ("secrets", "secrets")):
                for left in self.cloud.owned(kind):
                    self.cloud.delete(Api.KEY_MANAGER, f"/{path}/{left['id']}")

    def disagreements(self, pictures):
        earlier = None
        for turn, theirs in self.pictures.items():
            if not (ours := pictures.get(turn)):
                return
            yield from (
                f"unlike Heat after {turn}: {each}" for each in differences(ours, theirs, self.case.rows)
            )
            outputs, heats = ours.general_outputs(), theirs.general_outputs()
            for key in (key for key in self.case.outputs if outputs.get(key) != heats.get(key)):
                yield f"unlike Heat after {turn}: {key} is {outputs.get(key)!r}, not {heats.get(key)!r}"
            for name, row in self.case.rows.items() if earlier else ():
                kept = earlier.ids[name] == theirs.ids[name]
                compared = has_object(row) and "id" not in row.get("unlike_heat", ())
                if compared and kept == (turn == "replace" and "replace" in row):
                    yield f"unlike Heat after {turn}: Heat {'kept' if kept else 'replaced'} {name}"
            earlier = theirs
