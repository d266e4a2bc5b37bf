"""Turns a Stack, and everything that it names, into the engine's goal."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import msgspec

from hearth.engine.goals import Adoption, Apply
from hearth.kube import dependencies, names
from hearth.kube.api import SECRETS, secret_data
from hearth.kube.dependencies import Dependency
from hearth.kube.ledgers import Notes
from hearth.kube.references import Reader
from hearth.kube.sources import not_ready, read_config_map, read_texts
from hearth.kube.stack import KeyRef, OutputRef, ParameterSource, Spec, Stack, seconds
from hearth.template.errors import suggestion
from hearth.template.values import Value


class _AdoptionFile(msgspec.Struct):
    resources: dict[str, Adoption]


async def read_goal(stack: Stack, reader: Reader, notes: Notes | None = None) -> Apply:
    """`notes` are of the Stack's ledger, if it has one. Raises `Blocked` while an input is missing.

    New inputs wait until every dependency is Ready. Those that were let through once are not called back
    when a dependency is later updated or stuck.
    """
    spec = stack.spec
    needed = {name: await dependencies.read_dependency(reader, name) for name in spec.dependencies}
    satisfied = set(notes.dependencies if notes else ())
    unready = [dependency for dependency in needed.values() if not dependency.ready]
    if unready or needed.keys() - satisfied:
        await dependencies.refuse_cycle(reader, stack)
    for dependency in unready:
        if dependency.name not in satisfied or dependency.head is None:
            raise dependency.wait()

    texts = await read_texts(spec, reader)
    taken = {
        source.name: await _parameter(source, reader, needed)
        for source in spec.parameters_from
        if source.name not in spec.parameters
    }
    goal = Apply(
        dataclasses.replace(
            texts,
            parameters={name: value.data for name, value in taken.items()} | spec.parameters,
            secret_parameters=frozenset(name for name, value in taken.items() if value.secret),
        ),
        stack_name=spec.stack_name or stack.name,
        stack_id=spec.stack_id,
        approval=spec.approval,
        approve=stack.annotation(names.APPROVE),
        replace=stack.entries(names.REPLACE),
        abandon=stack.entries(names.ABANDON),
        adopt=await _adoptions(spec, reader, notes),
        drift=spec.drift,
        interval=seconds(spec.interval),
    )
    if unready and notes and goal.content_digest != notes.admitted:
        raise unready[0].wait()
    return goal


async def _parameter(source: ParameterSource, reader: Reader, needed: Mapping[str, Dependency]) -> Value:
    if ref := source.secret_key_ref:
        try:
            return Value((await _secret_key(reader, ref)).decode(), secret=True)
        except UnicodeDecodeError:
            raise not_ready(f"The key {ref.key} of Secret {ref.name} is not UTF-8 text.") from None
    if ref := source.config_map_key_ref:
        return Value(_key(await read_config_map(reader, ref.name), "ConfigMap", ref))
    if source.stack_output_ref:
        return _output(source.stack_output_ref, needed[source.stack_output_ref.name])
    raise not_ready(f"The entry {source.name} of parametersFrom names no Secret, ConfigMap or Stack.")


async def _secret_key(reader: Reader, ref: KeyRef) -> bytes:
    secret = await reader.get(SECRETS, ref.name)
    if secret is None:
        raise not_ready(f"Secret {ref.name} does not exist.")
    value: bytes = _key(secret_data(secret), "Secret", ref)
    return value


def _key(data: Mapping[str, Any], kind: str, ref: KeyRef) -> Any:
    if ref.key not in data:
        raise not_ready(f"{kind} {ref.name} has no key {ref.key}.{suggestion(ref.key, data)}")
    return data[ref.key]


def _output(ref: OutputRef, dependency: Dependency) -> Value:
    outputs = dependency.head.outputs if dependency.head else {}
    if ref.output not in outputs:
        hint = suggestion(ref.output, outputs)
        raise dependencies.not_ready(f"Stack {ref.name} has no output {ref.output}.{hint}")
    output, subject = outputs[ref.output], f"The output {ref.output} of Stack {ref.name}"
    if output.error:
        raise dependencies.not_ready(f"{subject} failed: see its status.outputErrors.")
    data = output.value
    for depth, step in enumerate(ref.path, 1):
        try:
            data = data[int(step)] if isinstance(data, list) else dict.__getitem__(data, str(step))
        except (LookupError, TypeError, ValueError):
            raise dependencies.not_ready(f"{subject} has nothing at {ref.path[:depth]}.") from None
    return Value(data, output.secret)


async def _adoptions(spec: Spec, reader: Reader, notes: Notes | None) -> dict[str, Adoption]:
    adoptions = {}
    if spec.adopt_from:
        name = spec.adopt_from.secret_name
        spent = notes and notes.adopted_from == name and not await reader.get(SECRETS, name)
        if not spent:
            text = await _secret_key(reader, KeyRef(name, names.ADOPTION_KEY))
            try:
                adoptions = msgspec.json.decode(text, type=_AdoptionFile).resources
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                raise not_ready(f"{names.ADOPTION_KEY} in Secret {name} is not valid: {error}.") from None
    for path, object_id in spec.adopt.items():
        if path not in adoptions or adoptions[path].id != object_id:
            adoptions[path] = Adoption(object_id)
    return adoptions
