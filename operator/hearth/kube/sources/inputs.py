"""Turns a Stack, and everything that it names, into the engine's goal."""

import msgspec

from hearth.engine.model.goals import Adoption, Apply
from hearth.kube import names, processor
from hearth.kube.client.api import SECRETS
from hearth.kube.client.decoding import excess
from hearth.kube.ledgers.secrets import Notes
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.objects.snapshot import asked_to_restore
from hearth.kube.objects.stack import KeyRef, Spec, Stack, seconds
from hearth.kube.sources import dependencies
from hearth.kube.sources.parameters import ParameterValues, with_parameters
from hearth.kube.sources.texts import SourceNotReady, invalid, key_of, read_secret, read_texts
from hearth.resources.core.outcomes import Blocked

_LONGEST_REQUEST = 200


class _AdoptionFile(msgspec.Struct):
    resources: dict[str, Adoption]


async def read_goal(
    stack: Stack,
    reader: NamespaceReader,
    notes: Notes | None = None,
    parameters: ParameterValues | None = None,
) -> Apply:
    """`notes` are of the Stack's ledger, if it has one. Raises `Blocked` while an input is missing.

    New inputs wait until every dependency lets them through. Those that it has are not called back
    when a dependency is later updated or stuck.
    """
    if stack.fault:
        raise invalid(stack.fault)
    spec, parameters = stack.spec, parameters or ParameterValues(stack.spec, reader)
    wait = await _read_dependencies(stack, reader, notes, parameters)
    texts = await read_texts(spec, reader)
    await parameters.take_keys()
    if parameters.failure:
        raise parameters.failure
    goal = Apply(
        with_parameters(texts, parameters.values),
        stack_name=spec.stack_name or stack.name,
        stack_id=spec.stack_id,
        approval=spec.approval,
        approval_rules=spec.approval_rules,
        approve=stack.annotation(names.APPROVE),
        replace=stack.entries(names.REPLACE),
        abandon=stack.entries(names.ABANDON),
        claim=stack.entries(names.CLAIM),
        adopt=await _adoptions(spec, reader, notes),
        moves=spec.moves_as_goal,
        drift=spec.drift,
        on_failure=spec.on_failure,
        history_limit=spec.history_limit,
        rollback=stack.annotation(names.ROLLBACK)[:_LONGEST_REQUEST],
        cancel=stack.annotation(names.CANCEL)[:_LONGEST_REQUEST] or (notes.cancel if notes else ""),
        request=stack.request.id if stack.request else "",
        edition=spec.heat_api.inputs_secret_name if spec.heat_api else "",
        cleared=stack.entries(names.CONTINUE),
        restore=asked_to_restore(stack),
        hibernate=spec.hibernate,
        interval=seconds(spec.interval),
    )
    content = await processor.read(lambda: goal.content_digest)
    if wait and notes and content != notes.admitted:
        raise wait
    return goal


async def _read_dependencies(
    stack: Stack, reader: NamespaceReader, notes: Notes | None, parameters: ParameterValues
) -> Blocked | None:
    """The wait for new inputs, if there is one. Only one dependency is in memory at a time."""
    satisfied = set(notes.dependencies if notes else ())
    needed, waits, firm_waits = stack.spec.dependencies, [], []
    for name in needed:
        dependency = await dependencies.read_dependency(reader, name)
        await parameters.take_outputs(dependency)
        if not dependency.lets_through(stack.name):
            waits.append(dependency.wait())
            if name not in satisfied or dependency.head is None:
                firm_waits.append(waits[-1])
    if waits or not satisfied.issuperset(needed):
        await dependencies.refuse_cycle(reader, stack)
    if firm_waits:
        raise firm_waits[0]
    return waits[0] if waits else None


async def _adoptions(spec: Spec, reader: NamespaceReader, notes: Notes | None) -> dict[str, Adoption]:
    adoptions = {}
    if spec.adopt_from:
        name = spec.adopt_from.secret_name
        file = f"{names.ADOPTION_KEY} in Secret {name}"
        spent = notes and notes.adopted_from == name and not await reader.get(SECRETS, name)
        if not spent:
            text = key_of(await read_secret(reader, name), "Secret", KeyRef(name, names.ADOPTION_KEY))
            if fault := excess(text):
                raise invalid(f"{file} {fault}.")
            try:
                adoptions = msgspec.json.decode(text, type=_AdoptionFile).resources
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise SourceNotReady(f"{file} is not valid: {error}.") from None
    for path, object_id in spec.adopt.items():
        if path not in adoptions or adoptions[path].id != object_id:
            adoptions[path] = Adoption(object_id)
    return adoptions
