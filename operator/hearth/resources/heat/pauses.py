"""A wait whose end is in the record, so that a restart neither repeats nor shortens it."""

from hearth.resources.api import Context, Waiting


def pause(ctx: Context, action: str, seconds: float) -> None:
    """Returns once `seconds` have passed since the first call for this action."""
    if not seconds and action not in ctx.data.get("until", {}):
        return
    left = ctx.data.setdefault("until", {}).setdefault(action, ctx.now() + seconds) - ctx.now()
    if left > 0:
        raise Waiting("Waiting for as long as the template asks.", after=left, expected=True)


def forget_pause(ctx: Context, action: str) -> None:
    ctx.data.get("until", {}).pop(action, None)


def forget_pauses(ctx: Context) -> None:
    ctx.data.pop("until", None)
