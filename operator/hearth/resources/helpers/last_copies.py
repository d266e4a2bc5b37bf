"""Names the copy that `deletion_policy: Snapshot` makes before a delete.

When that delete is refused, a reverted spec can put the object back in service. The copy is then out of date.
"""

from hearth.resources.api import Context


def copy_name(ctx: Context) -> str:
    ctx.data["copied"] = True
    earlier = ctx.data.get("outdated_copies")
    return f"{ctx.generated_name}-{earlier + 1}" if earlier else ctx.generated_name


def back_in_service(ctx: Context) -> None:
    if ctx.data.pop("copied", False):
        ctx.data["outdated_copies"] = ctx.data.get("outdated_copies", 0) + 1
