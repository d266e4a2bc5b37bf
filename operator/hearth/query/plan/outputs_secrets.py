"""A Stack can also read another's outputs from the Secret that `outputsSecretName` names.

That Secret is yet to be written, so a plan takes each of its keys as a further, secret output.
"""

from collections.abc import Mapping

from msgspec import structs

from hearth.engine.model.record import StoredOutput
from hearth.kube.objects.stack import OutputRef, ParameterSource, Stack
from hearth.kube.sources.uses import secret_key, secret_text
from hearth.template.data.values import Unknown, derived_from, is_known


def alias(output: str) -> str:
    return f"for the key {secret_key(output)} of its Secret"


def keys(stack: Stack, outputs: Mapping[str, StoredOutput]) -> dict[str, StoredOutput]:
    def as_text(output: StoredOutput) -> StoredOutput:
        value = output.value
        if is_known(value):
            return StoredOutput(secret_text(value).decode(), True, output.error)
        return StoredOutput(value if isinstance(value, Unknown) else derived_from(value), True)

    return {alias(name): as_text(each) for name, each in outputs.items() if stack.spec.outputs_secret_name}


def read_directly(stack: Stack, planned: Mapping[str, Stack]) -> Stack:
    """The Stack with references to the `planned` Stacks in place of those to their Secrets."""
    owners = {each.spec.outputs_secret_name: name for name, each in planned.items()}

    def direct(source: ParameterSource) -> ParameterSource:
        if (ref := source.secret_key_ref) and ref.name in owners:
            return ParameterSource(source.name, stack_output_ref=OutputRef(owners[ref.name], alias(ref.key)))
        return source

    sources = list(map(direct, stack.spec.parameters_from))
    return structs.replace(stack, spec=structs.replace(stack.spec, parameters_from=sources))
