"""What all alarms share. A type's own properties are its rule's fields. Aodh takes only whole alarms."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar
from urllib.parse import urlencode

from hearth.cloud.services.aodh import ALARMS
from hearth.resources.api import (
    Context,
    Difference,
    Fault,
    Json,
    Props,
    ResourceType,
    boolean,
    integer,
    list_of,
    mapping,
    number,
    string,
    unmarked,
)
from hearth.resources.core.fields import field_name, satisfies

OPERATORS = ("le", "ge", "eq", "lt", "gt", "ne")
COMPARISON = {
    "comparison_operator": string(
        "How the value is compared with threshold.", allowed=OPERATORS, update=True
    ),
    "threshold": number("What the value is compared with.", required=True, update=True),
}
_STATES = {"alarm": "fires", "ok": "is at rest", "insufficient_data": "lacks data"}
_PERIOD = {
    "name": string("Unique within the alarm.", required=True),
    "start": string("When it begins, as a cron expression.", required=True, format="cron_expression"),
    "duration": integer("The seconds that it lasts.", required=True, minimum=0),
    "timezone": string("That of start, such as Europe/Oslo.", format="timezone"),
    "description": string("Free text about it."),
}
COMMON = {
    "description": string("Free text about it.", update=True),
    "enabled": boolean("Whether Aodh judges it.", default=True, update=True),
    "severity": string(
        "How grave it is.", default="low", allowed=("low", "moderate", "critical"), update=True
    ),
    "repeat_actions": boolean(
        "Calls the actions each time that it is judged, not only when its state changes.",
        default=True,
        update=True,
    ),
    "time_constraints": list_of("The only periods in which it is judged.", mapping("", _PERIOD), default=[]),
    **{
        f"{state}_actions": list_of(f"The URLs to call when it {when}.", update=True, secret=True)
        for state, when in _STATES.items()
    },
    **{
        f"{state}_queues": list_of(
            f"The Zaqar queues to tell when it {when}.", string(), default=[], update=True
        )
        for state, when in _STATES.items()
    },
}
_ACTIONS = [f"{state}_actions" for state in _STATES]
# Without its state, an alarm that is written would lack data again, and then fire anew.
_WRITTEN = ("name", "type", "state", *(name for name in COMMON if not name.endswith("_queues")))
_URL_OR_ID = re.compile(r"[a-z+]+://.*|[0-9a-f-]{36}|", re.IGNORECASE | re.DOTALL)
_TRUST_ID = re.compile(r"^(trust\+\w+://)[^/@]*@")
_NO_HOST = re.compile(r"^([a-z+]+:)(?!//)")


class Alarm(ResourceType):
    collection = ALARMS
    hibernates = True
    # It has no `quota`. Asking Aodh for one stores the default of -1, which Aodh then takes for a full quota.
    rule: ClassVar[str]
    """Aodh's name for this type of alarm."""

    def rule_of(self, props: Props) -> Json:
        own = (name for name in props if name not in COMMON)
        return {field_name(name, self.properties[name]): props[name] for name in own}

    def rule_in(self, found: Json, props: Props) -> Json:
        """The alarm's rule, without what Aodh adds to it at each write."""
        return dict(found.get(f"{self.rule}_rule") or {})

    def check(self, props: Props) -> Iterable[Fault]:
        for name in _ACTIONS:
            for index, action in enumerate(props[name] if isinstance(props.get(name), list) else ()):
                if isinstance(action, str) and action.startswith("trust+heat:"):
                    why = "has Aodh call Heat, which does not know this Stack's groups"
                elif isinstance(action, str) and not _URL_OR_ID.fullmatch(action):
                    why = "is no URL"
                else:
                    continue
                advice = "To scale a group, give the signal_url of an OS::Heat::ScalingPolicy."
                yield Fault(f"An entry of {name} {why}. {advice}", (name, index))

    async def create(self, ctx: Context) -> Json:
        fields = {"name": ctx.generated_name, "type": self.rule, f"{self.rule}_rule": self.rule_of(ctx.props)}
        return await ALARMS.create(ctx.cloud, fields | _common(ctx) | _marked(ctx, ctx.props))

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        rule = self.rule_in(found, ctx.props)
        pairs = {name: (value, _shown(found, name)) for name, value in _common(ctx).items()}
        for name in sorted(ctx.props.keys() - COMMON.keys()):
            for field, value in self.rule_of({name: ctx.props[name]}).items():
                pairs[name] = value, rule.get(field)
        return [
            Difference(name, wanted, actual)
            for name, (wanted, actual) in pairs.items()
            if (wanted or name in ctx.props) and not satisfies(actual, wanted)
        ]

    async def update(self, ctx: Context, found: Json) -> None:
        changed = {name.replace("_queues", "_actions") for name in ctx.changed}
        fields = {name: value for name, value in _common(ctx).items() if name in changed}
        if "description" in changed:
            fields |= _marked(ctx, ctx.props)
        if changed - COMMON.keys():
            fields |= {"type": self.rule, f"{self.rule}_rule": self.rule_of(ctx.props)}
        await self._write(ctx, found, fields)

    async def suspend(self, ctx: Context, found: Json) -> None:
        await self._write(ctx, found, {"enabled": False})

    async def resume(self, ctx: Context, found: Json) -> None:
        await self._write(ctx, found, {"enabled": ctx.props["enabled"]})

    async def mark(self, ctx: Context, found: Json) -> None:
        await self._write(ctx, found, _marked(ctx, unmarked(found)))

    async def unmark(self, ctx: Context, found: Json) -> None:
        await self._write(ctx, found, {"description": unmarked(found)["description"]})

    async def delete(self, ctx: Context) -> None:
        await ALARMS.delete(ctx.cloud, ctx.id)

    async def _write(self, ctx: Context, found: Json, fields: Json) -> None:
        whole = {name: _shown(found, name) for name in _WRITTEN if name in found}
        if (kind := fields.get("type", found["type"])) == self.rule:
            whole[f"{kind}_rule"] = self.rule_in(found, ctx.props)
        else:  # an adopted alarm of another type, until its rule is written
            whole[f"{kind}_rule"] = found[f"{kind}_rule"]
        if whole | fields != whole:
            found.update(await ALARMS.update(ctx.cloud, ctx.id, whole | fields))


def _common(ctx: Context) -> Json:
    fields = {name: ctx.props[name] for name in _WRITTEN if name in ctx.props}
    for state in _STATES:
        urls = [_url(ctx, str(action)) for action in ctx.props.get(f"{state}_actions", ()) if action]
        queues = ctx.props.get(f"{state}_queues", ())
        urls += (f"trust+zaqar://?{urlencode({'queue_name': queue})}" for queue in queues)
        fields[f"{state}_actions"] = list(dict.fromkeys(urls))
    return fields


def _url(ctx: Context, action: str) -> str:
    """The Stack's own URLs need no token. So Aodh makes no trust, which an application credential forbids."""
    own = ctx.sibling(action.removeprefix("trust+"))
    return own.signal_url if own and own.signal_url else action


def _marked(ctx: Context, values: Json) -> Json:
    """Aodh has room for any description."""
    return {"description": (values.get("description") or "") + ctx.marker.describe(None)}


def _shown(found: Json, name: str) -> Any:
    """Aodh shows an action that has no host without its slashes. An older one shows the trust in it."""
    if name in _ACTIONS:
        return [_NO_HOST.sub(r"\1//", _TRUST_ID.sub(r"\1", action)) for action in found.get(name) or ()]
    return found.get(name)
