from collections.abc import Iterable, Sequence

from hearth.cloud.services.octavia import L7_POLICIES, LISTENERS, POOLS
from hearth.resources.api import Context, Fault, Holder, Json, LetGo, is_known
from hearth.resources.core.attempts import Attempts
from hearth.resources.core.needs import Need
from hearth.resources.core.schema import Attribute, Props, boolean, mapping, string
from hearth.resources.core.spelling import empty_is_unset
from hearth.resources.octavia import base, family
from hearth.resources.octavia.child import ChildType
from hearth.resources.octavia.objects import fetch, ids

_PERSISTENCE = {
    "type": string(
        "What tells clients apart.", required=True, allowed=("SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE")
    ),
    "cookie_name": string("The application's cookie, for APP_COOKIE.", spelling=empty_is_unset),
}


class Pool(ChildType):
    name = "OS::Octavia::Pool"
    summary = "The members among which a load balancer shares traffic."
    collection = POOLS
    kind = "pool"
    quota = "pool"
    properties = {
        **base.COMMON,
        "listener": string("The listener whose default pool it is.", refers="listener"),
        "loadbalancer": string("Its load balancer, where no listener is given.", refers="load_balancer"),
        "protocol": string(
            "What the members speak.",
            required=True,
            allowed=("TCP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "PROXY", "UDP"),
        ),
        "lb_algorithm": string(
            "How a member is chosen.",
            required=True,
            allowed=("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"),
            update=True,
        ),
        "session_persistence": mapping("Keeps each client with one member.", _PERSISTENCE, update=True),
        "tls_enabled": boolean(
            "Encrypts the traffic to the members.", default=False, update=True, needs=base.since("2.8")
        ),
    }
    attributes = {
        "healthmonitor_id": Attribute("The id of its health monitor."),
        "listeners": Attribute("The listeners that use it, each a map with an id.", follows=("listener",)),
        "members": Attribute("Its members, each a map with an id."),
    }
    lets_go = {"default-pool": LetGo("stops serving its listener before the new pool has members")}
    listed_parents = ("listener", "loadbalancer")
    cleared = {"session_persistence": None}

    def check(self, props: Props) -> Iterable[Fault]:
        if "listener" not in props and "loadbalancer" not in props:
            yield Fault("One of the properties listener and loadbalancer is required.")
        persistence = props.get("session_persistence")
        if persistence and is_known(persistence):
            kind, cookie = persistence["type"], persistence.get("cookie_name")
            if (kind == "APP_COOKIE" and not cookie) or (kind == "SOURCE_IP" and cookie):
                message = "Property session_persistence takes a cookie_name with APP_COOKIE, and only then."
                yield Fault(message, ("session_persistence",))

    def needs_for(self, props: Props) -> Iterable[Need]:
        if props["lb_algorithm"] == "SOURCE_IP_PORT":
            yield "lb_algorithm", base.since("2.13")[0]

    def exclusive(self, props: Props) -> Iterable[str]:
        if "listener" in props:
            yield f"default-pool:{props['listener']}"

    def about(self, props: Props) -> str:
        return str(props.get("listener", ""))

    async def release(self, ctx: Context, wanted: Sequence[str]) -> bool:
        if not all(self.letting_go(ctx.props, hold) for hold in wanted):
            return False
        await self._swap_default(ctx, ctx.id, None)
        return True

    async def regain(self, ctx: Context, found: Json) -> None:
        await self._swap_default(ctx, None, ctx.id)

    async def _swap_default(self, ctx: Context, old: str | None, new: str | None) -> None:
        """A listener that has a third pool keeps it."""
        attempts = Attempts(ctx, "swap" if new else "leave")
        listener = "listener" in ctx.props and await fetch(ctx.cloud, LISTENERS, ctx.props["listener"])
        if listener:
            await self.require_rest(ctx, listener)
        if not listener or listener["default_pool_id"] != old:
            attempts.end()
            return
        turns = await self.turns(ctx)
        await turns.take()
        attempts.block_if_failing("Octavia accepts a listener's new default pool, and keeps the old one.")
        with turns.changing():
            await LISTENERS.update(ctx.cloud, listener["id"], {"default_pool_id": new})
        attempts.sent("Octavia is changing the listener's default pool.")

    def wanted(self, props: Props) -> Props:
        wanted = super().wanted(props)
        if persistence := wanted.get("session_persistence"):
            wanted["session_persistence"] = {key: value for key, value in persistence.items() if value}
        return wanted

    async def attached(self, ctx: Context, found: Json) -> Sequence[Holder]:
        holders = family.below(found)
        for listener_id in ids(found, "listeners"):
            listener = await fetch(ctx.cloud, LISTENERS, listener_id) or {}
            expected = listener_id == ctx.props.get("listener") or ctx.owns(listener_id)
            if listener.get("default_pool_id") == ctx.id and not expected:
                holders.append(Holder(family.LISTENER, listener_id, listener.get("name") or ""))
            for policy_id in ids(listener, "l7policies"):
                policy = await fetch(ctx.cloud, L7_POLICIES, policy_id) or {}
                if policy.get("redirect_pool_id") == ctx.id:
                    holders.append(Holder(family.POLICY, policy_id, policy.get("name") or ""))
        return holders
