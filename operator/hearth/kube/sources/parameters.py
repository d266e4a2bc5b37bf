"""The values that `parametersFrom` takes from Secrets, ConfigMaps and other Stacks.

A short spec can name hundreds of large objects, or one of them hundreds of times. So each object is read
once and let go before the next, and every use of a value counts toward one limit.
"""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from hearth.kube import processor
from hearth.kube.client.api import SECRETS, secret_data
from hearth.kube.client.decoding import OutOfBounds
from hearth.kube.ledgers.secrets import Use
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.objects.stack import KeyRef, OutputRef, Spec
from hearth.kube.sources import dependencies
from hearth.kube.sources.dependencies import Dependency
from hearth.kube.sources.texts import SourceNotReady, hint_at, invalid, key_of, read_config_map, read_object
from hearth.kube.sources.uses import short_digest, source_of, step_into
from hearth.resources.core.outcomes import Blocked
from hearth.template.data.sizes import ITEM_BYTES
from hearth.template.data.values import UNKNOWN, Unknown, Value, derived_from
from hearth.template.files.bundle import Bundle
from hearth.text.decoding import NotText


class ParameterValues:
    """A value that cannot be had stays unknown, and `failure` says why for the first of them."""

    def __init__(self, spec: Spec, reader: NamespaceReader) -> None:
        self._reader = reader
        self._sources = [source for source in spec.parameters_from if source.name not in spec.parameters]
        self._room = reader.limits.max_parameter_bytes
        self.values = {source.name: Value(UNKNOWN) for source in self._sources} | {
            name: Value(UNKNOWN if isinstance(data, OutOfBounds) else data)
            for name, data in spec.parameters.items()
        }
        self.failure: Blocked | None = None
        self.uses: list[Use] = []
        """Those of the values that come from other Stacks."""
        self.ready: set[str] = set()
        """The dependencies that were Ready."""

    async def take_outputs(self, dependency: Dependency) -> None:
        self.ready |= {dependency.name} if dependency.ready else set()
        refs = {source.name: source.stack_output_ref for source in self._sources}
        if wanted := {name: ref for name, ref in refs.items() if ref and ref.name == dependency.name}:
            await processor.read(self._take, wanted, partial(self._output, dependency), dependency.name)

    async def take_keys(self) -> None:
        objects: dict[tuple[bool, str], dict[str, KeyRef]] = {}
        for source in self._sources:
            if ref := source.secret_key_ref or source.config_map_key_ref:
                objects.setdefault((ref is source.secret_key_ref, ref.name), {})[source.name] = ref
            elif not source.stack_output_ref:
                nothing = f"The entry {source.name} of parametersFrom names no Secret, ConfigMap or Stack."
                self._fail(SourceNotReady(nothing))
        for (is_secret, name), wanted in objects.items():
            try:
                stack = ""
                if is_secret:
                    secret = await read_object(self._reader, SECRETS, name)
                    find, stack = partial(self._secret_text, secret_data(secret)), source_of(secret)
                else:
                    find = partial(self._config_map_text, await read_config_map(self._reader, name))
            except Blocked as missing:
                self._fail(missing)
            else:
                await processor.read(self._take, wanted, cache(find), stack)

    def _take(self, refs: Mapping[str, Any], find: Callable[[Any], Value], stack: str) -> None:
        """`stack` is the one whose outputs these are, if any."""
        # Each value is kept beside its size, so that its id stays taken.
        sizes: dict[int, tuple[int, Value]] = {}
        for name, ref in refs.items():
            try:
                value = find(ref)
            except Blocked as missing:
                self._fail(missing)
                continue
            if id(value.data) not in sizes:
                sizes[id(value.data)] = _size(value.data), value
            if (size := sizes[id(value.data)][0]) > self._room:
                what = f"The values of parametersFrom are too large, from {name} on"
                self._fail(invalid(self._reader.limits.exceeded("max_parameter_bytes", what)))
            else:
                self._room -= size
                self.values[name] = value
                if stack:
                    self.uses.append(_use(stack, ref, value))

    def _secret_text(self, data: Mapping[str, bytes], ref: KeyRef) -> Value:
        try:
            return Value(key_of(data, "Secret", ref, self._hint).decode(), secret=True)
        except UnicodeDecodeError:
            raise SourceNotReady(f"The key {ref.key} of Secret {ref.name} is not UTF-8 text.") from None

    def _config_map_text(self, data: Mapping[str, str | None], ref: KeyRef) -> Value:
        if (text := key_of(data, "ConfigMap", ref, self._hint)) is None:
            raise SourceNotReady(str(NotText(f"The key {ref.key} of ConfigMap {ref.name}")))
        return Value(text)

    def _output(self, dependency: Dependency, ref: OutputRef) -> Value:
        outputs = dependency.head.outputs if dependency.head else {}
        if ref.output not in outputs:
            hint = self._hint(ref.output, outputs)
            raise dependencies.not_ready(f"Stack {ref.name} has no output {ref.output}.{hint}")
        output, subject = outputs[ref.output], f"The output {ref.output} of Stack {ref.name}"
        if output.error:
            raise dependencies.not_ready(f"{subject} failed: see its status.outputErrors.")
        data = output.value
        for depth, step in enumerate(ref.path, 1):
            if isinstance(data, Unknown):  # only in a plan
                return Value(derived_from(data), output.secret)
            try:
                data = step_into(data, step)
            except LookupError:
                raise dependencies.not_ready(f"{subject} has nothing at {ref.path[:depth]}.") from None
        return Value(data, output.secret)

    def _hint(self, name: str, known: Collection[str]) -> str:
        """A hint is slow to find, and only the first failure is told."""
        return "" if self.failure else hint_at(name, known)

    def _fail(self, failure: Blocked) -> None:
        self.failure = self.failure or failure


def with_parameters(texts: Bundle, values: Mapping[str, Value]) -> Bundle:
    secret = frozenset(name for name, value in values.items() if value.secret)
    parameters = {**texts.parameters, **{name: value.data for name, value in values.items()}}
    return replace(texts, parameters=parameters, secret_parameters=secret)


def _use(stack: str, ref: KeyRef | OutputRef, value: Value) -> Use:
    if isinstance(ref, KeyRef):
        return Use(stack, ref.key, short_digest(value.data), from_secret=True)
    return Use(stack, ref.output, short_digest(value.data), tuple(ref.path))


def _size(data: Any) -> int:
    text = json.dumps(data, default=str)
    return len(text) + (0 if isinstance(data, str) else ITEM_BYTES * text.count(","))
