"""Reads the body of a create, an update or a preview. Whatever it needs must be in it: nothing is fetched."""

import json
import re
from collections.abc import Collection
from typing import Any

from msgspec import structs

from hearth.api.access.call import truth
from hearth.api.errors import Fault, bad_request, not_supported
from hearth.api.reading.environments import environment_of
from hearth.cloud.wire import Json
from hearth.kube.objects.stack import HeatApi
from hearth.template.data.limits import Limits
from hearth.template.files.bundle import Bundle
from hearth.template.library import Library

_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_.-]{0,254}")
_LONGEST_TAG, _MOST_TAGS, _MOST_MINUTES = 80, 100, 10**6
_REFUSED = {
    "template_url": "Send the template itself.",
    "files_container": "Send the files themselves.",
    "adopt_stack_data": "Take a stack over with `hearth import-heat`.",
    "converge": "Run `openstack stack check` first, and the update then makes again what is gone.",
}


def stack_name(body: Json) -> str:
    if not (isinstance(name := body.get("stack_name"), str) and _NAME.fullmatch(name)):
        rule = "start with a letter, and have at most 255 letters, digits, _, . and -"
        raise Fault(400, "StackValidationFailed", f"stack_name must {rule}.")
    return name


def settings(body: Json, before: HeatApi, *, merging: bool) -> HeatApi:
    """An omitted timeout and rollback flag stay as they are. So do omitted tags, when `merging`."""
    changes: Json = {} if merging else {"tags": ()}
    if body.get("disable_rollback") is not None:
        changes["rollback"] = not truth(body["disable_rollback"], "disable_rollback")
    if (minutes := body.get("timeout_mins")) is not None:
        if not re.fullmatch("[0-9]{1,9}", str(minutes)) or int(minutes) > _MOST_MINUTES:
            raise bad_request(f"timeout_mins must be a whole number from 0 to {_MOST_MINUTES}.")
        changes["timeout_minutes"] = int(minutes) or before.timeout_minutes
    if (tags := body.get("tags")) is not None:
        changes["tags"] = _tags(tags)
    return structs.replace(before, **changes)


def inputs(body: Json, limits: Limits, before: Bundle | None = None) -> Bundle:
    """With one environment, and all parameters beside it. `before` is what a PATCH keeps."""
    for key, advice in _REFUSED.items():
        if body.get(key) not in (None, "", False, "False", "false") and not (
            key == "template_url" and body.get("template")
        ):
            raise not_supported(f"{key} is not supported. {advice}")
    files = {name: _text(text, f"The file {name}") for name, text in _typed(body, "files", dict).items()}
    files = {**before.files, **files} if before else files
    if not (template := body.get("template") or (before and before.template)):
        raise bad_request("The request has no template.")
    names = _typed(body, "environment_files", list)
    if missing := [name for name in names if not isinstance(name, str) or name not in files]:
        raise bad_request(f"environment_files names {missing[0]}, which is not among the files.")
    texts = [files[name] for name in names] or [_text(body.get("environment") or {}, "environment")]
    sent = Bundle(
        _text(template, "template"), files, texts, _typed(body, "parameters", dict), environment_names=names
    )
    environment, parameters, declared = _merged(sent, limits)
    if before:
        cleared = _typed(body, "clear_parameters", list)
        kept = {name: value for name, value in before.parameters.items() if name not in cleared}
        parameters = {name: value for name, value in (kept | parameters).items() if name in declared}
        environment = _overlaid(environment_of(before, limits), environment)
    return Bundle(sent.template, files, [json.dumps(environment)], parameters)


def _merged(sent: Bundle, limits: Limits) -> tuple[Json, Json, Collection[str]]:
    library = Library(sent, limits)
    declared, given = library.parameters, library.environment.parameters
    # Heat passes over a name that the template lacks, unless the only source of values has it.
    values = {
        name: each.data
        for name, each in given.items()
        if name in declared or not (each.optional or sent.parameters)
    }
    values |= {name: value for name, value in sent.parameters.items() if value is not None}
    return environment_of(sent, limits, library), values, declared


def _overlaid(old: Json, new: Json) -> Json:
    return {
        "resource_registry": _deeply(old["resource_registry"], new["resource_registry"]),
        "parameter_defaults": old["parameter_defaults"] | new["parameter_defaults"],
        "encrypted_param_names": sorted({*old["encrypted_param_names"], *new["encrypted_param_names"]}),
    }


def _deeply(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _deeply(old.get(key), value) for key, value in new.items()}
    return new


def _tags(given: object) -> tuple[str, ...]:
    """As in Heat, "" is one empty tag. Terraform plans a change unless it gets that back."""
    tags = given.split(",") if isinstance(given, str) else given
    if (
        not isinstance(tags, list)
        or len(tags) > _MOST_TAGS
        or not all(isinstance(tag, str) and len(tag) <= _LONGEST_TAG and "," not in tag for tag in tags)
    ):
        raise bad_request(
            f"A stack takes up to {_MOST_TAGS} tags of up to {_LONGEST_TAG} characters, without commas."
        )
    return tuple(tags)


def _typed(body: Json, key: str, kind: type[Any]) -> Any:
    if not isinstance(value := body.get(key) or kind(), kind):
        raise bad_request(f"{key} must be {'an object' if kind is dict else 'a list'}.")
    return value


def _text(value: object, what: str) -> str:
    """An object is written over several lines, so that a message can say where in it a mistake is."""
    if not isinstance(value, str | dict):
        raise bad_request(f"{what} must be text or an object.")
    return value if isinstance(value, str) else json.dumps(value, indent=0, ensure_ascii=False)
