"""Functions that read parameters, resources, files and the parent stack."""

from functools import partial
from typing import Any

from hearth.template.data.errors import Refusal
from hearth.template.data.values import Unknown, select
from hearth.template.functions.base import Evaluator, Function, expect, list_of, need, need_outline, require


def _get_param(arguments: Any, run: Evaluator) -> Any:
    name, *path = arguments if isinstance(arguments, list) and arguments else [arguments]
    return select(run.parameter(require(name, str, "The parameter's name")), path, of_parameter=True)


def _ref_parameter(name: Any, run: Evaluator) -> Any:
    return run.parameter(require(name, str, "The name"), "parameter or resource")


def _check_ref(name: Any) -> None:
    if isinstance(name, dict | list | Unknown):
        raise Refusal("The argument must be the name of a parameter or a resource, written out.")


def _get_resource(name: Any, run: Evaluator) -> Any:
    return run.ask(partial(run.resolver_for(name).reference, name))


def _get_attr(arguments: Any, run: Evaluator, whole: bool = False, own_path: bool = True) -> Any:
    name, attribute, *path = arguments + [None] * (2 - len(arguments))
    resolver = run.resolver_for(name)
    if whole and attribute is None:
        return run.ask(partial(resolver.attributes, name))
    expect(attribute, str, "The attribute's name")
    need(attribute, path)
    if own_path:
        return run.ask(partial(resolver.attribute, name, attribute, path))
    return select(run.ask(partial(resolver.attribute, name, attribute, [])), path)


def _get_file(reference: Any, run: Evaluator) -> str:
    return run.file(require(reference, str, "The file's name"))


def _facade(parts: dict[str, str]) -> Function:
    def check(part: Any) -> None:
        if not isinstance(part, Unknown) and part not in list(parts):
            raise Refusal(f"The argument must be one of {', '.join(parts)}.")

    def apply(part: Any, run: Evaluator) -> Any:
        check(part)
        need_outline(part)
        return run.facade(parts[part])

    return Function(apply, check)


_PARTS = ("metadata", "deletion_policy", "update_policy")
_WITH_PATH = "[resource, attribute, key or index, ...]"

GET_PARAM = Function(_get_param)
# Stands for both meanings of Ref: the parser swaps in GET_RESOURCE where the name is a resource's.
REF = Function(_ref_parameter, _check_ref)
REF_PARAMETER = Function(_ref_parameter)
GET_RESOURCE = Function(_get_resource)
GET_ATTR_THEN_SELECT = Function(partial(_get_attr, own_path=False), list_of(_WITH_PATH, 2))
GET_ATTR = Function(_get_attr, list_of(_WITH_PATH, 2))
GET_ATTR_OR_ALL = Function(partial(_get_attr, whole=True), list_of(f"[resource] or {_WITH_PATH}", 1))
CFN_GET_ATT = Function(_get_attr, list_of("[resource, attribute]", 2, 2))
ATTRIBUTE_READERS = (GET_ATTR_OR_ALL, GET_ATTR, GET_ATTR_THEN_SELECT, CFN_GET_ATT)
GET_FILE = Function(_get_file)
FACADE = _facade({part: part for part in _PARTS})
CFN_FACADE = _facade(dict(zip(("Metadata", "DeletionPolicy", "UpdatePolicy"), _PARTS, strict=True)))
GET_AZS = Function(lambda region, run: run.zones())
