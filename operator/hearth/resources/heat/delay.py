from hearth.resources.api import Context, Json, LedgerType, list_of, number, string
from hearth.resources.heat.pauses import forget_pause, pause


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
            "When to wait. SUSPEND and RESUME come with the Stack's spec.hibernate.",
            string(allowed=("CREATE", "DELETE", "SUSPEND", "RESUME")),
            default=["CREATE"],
            update=True,
        ),
    }
    hibernates = True

    async def suspend(self, ctx: Context, found: Json) -> None:
        forget_pause(ctx, "RESUME")
        _wait(ctx, "SUSPEND")

    async def resume(self, ctx: Context, found: Json) -> None:
        forget_pause(ctx, "SUSPEND")
        _wait(ctx, "RESUME")

    async def finish(self, ctx: Context, found: Json) -> None:
        _wait(ctx, "CREATE")

    async def delete(self, ctx: Context) -> None:
        _wait(ctx, "DELETE")


def _wait(ctx: Context, action: str) -> None:
    props = ctx.props
    if action in props.get("actions", ()):
        jitter = props["max_jitter"] * props["jitter_multiplier"] * ctx.random.random()
        pause(ctx, action, props["min_wait"] + jitter)
