"""A Stack's inputs as far as they can be read, for the engine to see what they ask to keep."""

import time

from msgspec import structs

from hearth.engine.model.goals import Apply
from hearth.kube.client.errors import KubeRefusal
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.objects.stack import Spec, Stack
from hearth.kube.sources.dependencies import read_dependency
from hearth.kube.sources.parameters import ParameterValues, with_parameters
from hearth.kube.sources.texts import StillDownloading, read_config_map, read_texts
from hearth.resources.core.outcomes import Blocked
from hearth.template.data.values import Unknown, Value
from hearth.template.files.bundle import Bundle
from hearth.template.files.names import resolve

_SECONDS_TO_WAIT_FOR_A_DOWNLOAD = 30.0


class LastSpec:
    """What has gone missing, as when the namespace is being deleted, is taken from the last reading."""

    def __init__(self, reader: NamespaceReader) -> None:
        self._reader = reader
        self._seen: tuple[str, Bundle] | None = None
        self._waiting_since = 0.0

    def remember(self, stack: Stack, bundle: Bundle) -> None:
        self._seen = stack.metadata.uid, bundle

    async def read(self, stack: Stack) -> Apply | None:
        """None without a template. Raises `StillDownloading` for a while, rather than go on with none."""
        spec = stack.spec
        before = self._seen[1] if self._seen and self._seen[0] == stack.metadata.uid else None
        try:
            texts: Bundle | None = await read_texts(await self._without_missing_files(spec), self._reader)
        except (Blocked, KubeRefusal) as error:
            if isinstance(error, StillDownloading) and not before:
                self._waiting_since = self._waiting_since or time.monotonic()
                if time.monotonic() < self._waiting_since + _SECONDS_TO_WAIT_FOR_A_DOWNLOAD:
                    raise
            texts = before
        if texts is None:
            return None
        parameters = ParameterValues(spec, self._reader)
        for name in spec.dependencies:  # whether or not they are Ready
            await parameters.take_outputs(await read_dependency(self._reader, name))
        await parameters.take_keys()
        values = parameters.values
        for name, value in values.items():
            if before and name in before.parameters and isinstance(value.data, Unknown):
                secret = value.secret or name in before.secret_parameters
                values[name] = Value(before.parameters[name], secret)
        bundle = with_parameters(texts, values)
        self.remember(stack, bundle)
        return Apply(bundle, spec.stack_name or stack.name, spec.stack_id, moves=spec.moves_as_goal)

    async def _without_missing_files(self, spec: Spec) -> Spec:
        source = spec.source
        if source is None or source.kind != "ConfigMap" or not (source.items or source.environment_paths):
            return spec
        data = await read_config_map(self._reader, source.name)
        keys = {key for key, text in data.items() if text is not None}
        items = [item for item in source.items if item.key in keys]
        paths = {resolve("", path) for path in (*keys, *(item.path for item in items))}
        environments = [path for path in source.environment_paths if resolve("", path) in paths]
        return structs.replace(
            spec, source=structs.replace(source, items=items, environment_paths=environments)
        )
