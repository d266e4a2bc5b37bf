"""Bounds on what a template may cost. Each field is a flag, and each refusal names it."""

from dataclasses import dataclass, field

from hearth.template.data.errors import LimitExceeded

MIB = 1024 * 1024


def _limit(default: int, meaning: str) -> int:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True, slots=True)
class Limits:
    """Each field's `help` metadata describes its flag."""

    max_template_bytes: int = _limit(4 * MIB, "Size of a template with its files and environments.")
    max_parameter_bytes: int = _limit(16 * MIB, "Size as JSON of all the values that parametersFrom takes.")
    max_environments: int = _limit(256, "Environment files of a Stack.")
    max_resources: int = _limit(10_000, "Resources in a Stack, after expansion.")
    max_nesting: int = _limit(10, "Levels of nested stacks and groups.")
    max_name_length: int = _limit(
        1000, "Characters in the name of a resource, type, parameter, output or file."
    )
    max_data_depth: int = _limit(100, "Levels of lists and maps in a file or a value.")
    max_yaml_nodes: int = _limit(400_000, "Keys and values in a Stack's files, with aliases expanded.")
    max_value_bytes: int = _limit(32 * MIB, "Size of one value. An item counts as 100 bytes plus its text.")
    max_evaluated_bytes: int = _limit(256 * MIB, "Size of all values and function results in a Stack.")
    max_ledger_bytes: int = _limit(256 * MIB, "Size of a Stack's ledger once it is decoded.")
    max_expression_seconds: int = _limit(2, "Processor time for a Stack's slow yaql and patterns.")
    max_total_expression_seconds: int = _limit(30, "Processor time for all of a Stack's yaql and patterns.")
    max_yaql_items: int = _limit(200, "Items that a yaql expression may iterate over.")
    max_yaql_bytes: int = _limit(10_000, "Memory quota of a yaql expression.")
    max_artifact_bytes: int = _limit(256 * MIB, "Size of a Flux artifact, unpacked.")
    max_artifact_files: int = _limit(100_000, "Files and folders in a Flux artifact.")

    def exceeded(self, name: str, what: str) -> str:
        """The refusal for the limit in the field `name`."""
        return f"{what} (the limit is {getattr(self, name)}: --{name.replace('_', '-')})."

    def afford(self, size: int) -> None:
        """Refuses a value of this size, if possible before it is made."""
        if size > self.max_value_bytes:
            raise LimitExceeded(self.exceeded("max_value_bytes", "The value is too large"))

    def check_name(self, name: str, what: str) -> None:
        """A name is repeated in every path below it and in every message about it."""
        if len(name) > self.max_name_length:
            raise LimitExceeded(self.exceeded("max_name_length", f"{what} has {len(name)} characters"))

    def too_deep(self) -> LimitExceeded:
        return LimitExceeded(self.exceeded("max_data_depth", "The data is nested too deeply"))


DEFAULT_LIMITS = Limits()
