"""Where a Stack's template, files and environments come from."""

import base64
import posixpath
from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

from hearth.cloud.wire import Json
from hearth.kube import processor
from hearth.kube.client.api import CONFIG_MAPS, SECRETS, ObjectKind, secret_data
from hearth.kube.client.decoding import OutOfBounds
from hearth.kube.ledgers import kept
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.objects.stack import KeyRef, Source, Spec
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.template.data.errors import TemplateError, suggestion
from hearth.template.data.limits import Limits
from hearth.template.evaluation.parsed import check_bundle_size
from hearth.template.files.bundle import Bundle
from hearth.template.files.names import is_url, resolve
from hearth.text.decoding import NotText, decode

T = TypeVar("T")

_MOST_CHARACTERS_COMPARED = 200_000


class SourceNotReady(Blocked):
    def __init__(self, message: str) -> None:
        super().__init__(Reason.SOURCE_NOT_READY, message, final=False)


class StillDownloading(SourceNotReady):
    """The source is there, and its files will be known soon."""


def invalid(message: str) -> Blocked:
    return Blocked(Reason.INVALID_TEMPLATE, message)


def hint_at(name: str, known: Collection[str]) -> str:
    return suggestion(name, known) if sum(map(len, known)) <= _MOST_CHARACTERS_COMPARED else ""


def no_such_file(source: Source, path: str, known: Collection[str]) -> Blocked:
    return SourceNotReady(f"{source.kind} {source.name} has no file {path}.{hint_at(path, known)}")


def key_of(
    data: Mapping[str, T], kind: str, ref: KeyRef, hint: Callable[[str, Collection[str]], str] = hint_at
) -> T:
    if ref.key not in data:
        raise SourceNotReady(f"{kind} {ref.name} has no key {ref.key}.{hint(ref.key, data)}")
    return data[ref.key]


async def read_texts(spec: Spec, reader: NamespaceReader) -> Bundle:
    """A bundle without parameters. Raises `Blocked`."""
    if spec.heat_api:
        return await read_request_inputs(reader, spec.heat_api.inputs_secret_name)
    if spec.source is None:
        return Bundle(spec.template, spec.files, spec.environments)
    source = spec.source
    if source.kind != "ConfigMap":
        return await reader.flux_bundle(source)
    data = await read_config_map(reader, source.name)
    return await processor.read(_from_config_map, source, data, reader.limits)


async def read_request_inputs(reader: NamespaceReader, name: str) -> Bundle:
    """What a request to Heat's API has sent, parameters included."""
    secret, most = await read_object(reader, SECRETS, name), reader.limits.max_value_bytes
    if bundle := await kept.opened(secret, Bundle, most):
        return bundle
    raise invalid(f"Secret {name} is not as `hearth api` has written it.")


async def read_config_map(reader: NamespaceReader, name: str) -> dict[str, str | None]:
    """None for a key that is not text, which is an error only if the key is used."""
    found = await read_object(reader, CONFIG_MAPS, name)
    # kubectl puts a file that is not UTF-8 in binaryData.
    binary = {key: _text(data) for key, data in (found.get("binaryData") or {}).items()}
    return binary | (found.get("data") or {})


def _text(encoded: str) -> str | None:
    try:
        return decode(base64.b64decode(encoded))
    except NotText:
        return None


async def read_secret(reader: NamespaceReader, name: str) -> dict[str, bytes]:
    return secret_data(await read_object(reader, SECRETS, name))


async def read_object(reader: NamespaceReader, kind: ObjectKind, name: str) -> Json:
    found = await reader.get(kind, name)
    if found is None:
        raise SourceNotReady(f"{kind.name} {name} does not exist.")
    for part in ("data", "binaryData"):
        if isinstance(data := found.get(part), OutOfBounds):
            raise invalid(f"{kind.name} {name} {data.fault}.")
    return found


def _from_config_map(source: Source, data: Mapping[str, str | None], limits: Limits) -> Bundle:
    listed = {item.path: key_of(data, "ConfigMap", KeyRef(source.name, item.key)) for item in source.items}
    keys = {item.key for item in source.items}
    unlisted = {key: text for key, text in data.items() if key not in keys}
    found = {resolve("", path): text for path, text in (unlisted | listed).items()}
    texts = {path: text for path, text in found.items() if text is not None}
    wanted = [resolve("", path) for path in (source.path, *source.environment_paths)]
    for path in wanted:
        if path not in found:
            raise no_such_file(source, path, found)
        if path not in texts:
            raise invalid(str(NotText(f"The file {path} of ConfigMap {source.name}")))
    template, *environments = wanted
    folder = posixpath.dirname(template)
    # Each file gets a name that leads from this folder.
    if len(folder) * (len(found) + len(environments)) > limits.max_template_bytes:
        raise invalid(limits.exceeded("max_template_bytes", "The paths of the template's files are too long"))
    bundle = Bundle(
        texts[template],
        {_seen_from(folder, path): text for path, text in texts.items()},
        [texts[path] for path in environments],
        template_name=posixpath.basename(template),
        environment_names=[_seen_from(folder, path) for path in environments],
        not_text=frozenset(_seen_from(folder, path) for path in found.keys() - texts.keys()),
    )
    # One key can stand at thousands of paths, and the bundle is copied long before it is parsed.
    try:
        check_bundle_size(bundle, limits)
    except TemplateError as error:
        raise invalid(str(error)) from None
    return bundle


def _seen_from(folder: str, path: str) -> str:
    if not folder or is_url(path) or posixpath.isabs(path) != posixpath.isabs(folder):
        return path
    # The depth keeps a path that starts with `..` from running into the root.
    root = "/" + "_/" * (folder.count("..") + path.count(".."))
    return posixpath.relpath(posixpath.join(root, path), posixpath.join(root, folder))
