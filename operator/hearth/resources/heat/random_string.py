"""A generated secret. It is made once and lives in the record's data, under `value`."""

import string as letters
from collections.abc import Iterable
from typing import Any

from hearth.resources.api import Blocked, Context, Fault, Handover, HeatResource, Json, LedgerType, Reason
from hearth.resources.core.schema import Attribute, Props, integer, list_of, mapping, string
from hearth.template.data.values import is_known

_CLASSES = {
    "lettersdigits": letters.ascii_letters + letters.digits,
    "letters": letters.ascii_letters,
    "lowercase": letters.ascii_lowercase,
    "uppercase": letters.ascii_uppercase,
    "digits": letters.digits,
    "hexdigits": letters.digits + "ABCDEF",
    "octdigits": letters.octdigits,
}
_DEFAULT_CLASSES = [{"class": "lettersdigits", "min": 1}]
_MIN = integer("How many of these characters it has at least.", default=1, minimum=1, maximum=512)


class RandomString(LedgerType):
    name = "OS::Heat::RandomString"
    summary = "A random string, such as a password. It is secret, and stays until a property changes."
    secret_reference = True
    generates_secret = True
    properties = {
        "length": integer("The number of characters.", default=32, minimum=1, maximum=512),
        "character_classes": list_of(
            "The kinds of character to draw from.",
            mapping(
                "",
                {"class": string("The kind.", default="lettersdigits", allowed=tuple(_CLASSES)), "min": _MIN},
            ),
            default=_DEFAULT_CLASSES,
        ),
        "character_sequences": list_of(
            "Further characters to draw from.",
            mapping("", {"sequence": string("The characters.", required=True), "min": _MIN}),
        ),
        "sequence": string("An older way to give one class of characters.", allowed=tuple(_CLASSES)),
        "salt": string("Any text. Change it to get a new string."),
    }
    attributes = {"value": Attribute("The string, which get_resource gives too.", secret=True)}

    def check(self, props: Props) -> Iterable[Fault]:
        if not is_known({**props, "salt": None}):
            return
        alphabets = _alphabets(props)
        if not alphabets or not all(characters for characters, _ in alphabets):
            yield Fault("There are no characters to draw from: a sequence or the list of classes is empty.")
        elif sum(least for _, least in alphabets) > props["length"]:
            yield Fault("Property length is less than the classes' and sequences' min together.", ("length",))

    async def loss(self, ctx: Context, wanted: Props | None) -> str:
        return "" if wanted else "its generated value"

    def reference(self, ctx: Context) -> Any:
        return ctx.data["value"]

    async def create(self, ctx: Context) -> Json:
        alphabets = _alphabets(ctx.props)
        drawn = [ctx.random.choice(characters) for characters, least in alphabets for _ in range(least)]
        everything = sorted({character for characters, _ in alphabets for character in characters})
        drawn += [ctx.random.choice(everything) for _ in range(ctx.props["length"] - len(drawn))]
        ctx.random.shuffle(drawn)
        ctx.data["value"] = "".join(drawn)
        return {"id": ctx.generated_name}

    async def finish(self, ctx: Context, found: Json) -> None:
        await ctx.save()  # nothing may be given a value that a restart would forget

    async def from_heat(self, resource: HeatResource) -> Handover:
        return Handover(resource.id, {"value": await resource.secret("value")})

    def unrecoverable(self, props: Props) -> str:
        return "its generated value"

    async def adopt(self, ctx: Context, found: Json) -> None:
        if not isinstance(ctx.data.get("value"), str):
            message = "A RandomString can be adopted only together with its value, given as the data `value`."
            raise Blocked(Reason.REJECTED, message)


def _alphabets(props: Props) -> list[tuple[list[str], int]]:
    """Each set of characters, with how many must come from it."""
    classes = props["character_classes"]
    if "sequence" in props:
        given = [] if classes == _DEFAULT_CLASSES else classes
        classes = [*given, {"class": props["sequence"], "min": 1}]
    named = [(_CLASSES[each["class"]], each["min"]) for each in classes]
    spelt = [(each["sequence"], each["min"]) for each in props.get("character_sequences", ())]
    return [(sorted(set(characters)), least) for characters, least in named + spelt]
