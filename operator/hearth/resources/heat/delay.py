from hearth.resources.api import Context, Json, LedgerType, list_of, number, string
from hearth.resources.heat.pauses import pause


class Delay(LedgerType):
    name = "OS::Heat::Delay"
    summary = "Takes a while to create or delete, and so holds back what comes after it."
    properties = {
        "min_wait": number("Seconds to wait at least.", default=0, minimum=0, update=True),
        "max_jitter": number("The most that is added at random.", default=0, minimum=0, update=True),
        "jitter_multiplier": number(
            "The seconds in one unit of max_jitter.", default=1.0, minimum=0, update=True
        ),
        "actions": list_of(
            "When to wait. Hearth never suspends or resumes resources, so those two never come.",
            string(allowed=("CREATE", "DELETE", "SUSPEND", "RESUME")),
            default=["CREATE"],
            update=True,
        ),
    }

    async def finish(self, ctx: Context, found: Json) -> None:
        _wait(ctx, "CREATE")

    async def delete(self, ctx: Context) -> None:
        _wait(ctx, "DELETE")


def _wait(ctx: Context, action: str) -> None:
    props = ctx.props
    if action in props.get("actions", ()):
        jitter = props["max_jitter"] * props["jitter_multiplier"] * ctx.random.random()
        pause(ctx, action, props["min_wait"] + jitter)
