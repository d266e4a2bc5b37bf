"""Condition functions. Their logic has three values: one false part decides an `and` with unknown ones."""

from functools import partial
from typing import Any

from hearth.template.data.errors import Refusal
from hearth.template.data.values import UNKNOWN, Unknown
from hearth.template.functions.base import Evaluator, Function, list_of, need


def _equals(arguments: Any, run: Evaluator) -> bool:
    need(arguments)
    return bool(arguments[0] == arguments[1])


def _check_not(argument: Any) -> None:
    if argument is None:
        raise Refusal("The argument must be a condition.")


def _not(argument: Any, run: Evaluator) -> bool | Unknown:
    truth = run.truth(argument)
    return truth if isinstance(truth, Unknown) else not truth


def _combine(arguments: Any, run: Evaluator, decisive: bool) -> bool | Unknown:
    result: bool | Unknown = not decisive
    for argument in arguments:
        truth = run.truth(argument)
        if truth is decisive:
            return decisive
        if isinstance(truth, Unknown):
            result = UNKNOWN
    return result


EQUALS = Function(_equals, list_of("[value, value]", 2, 2))
NOT = Function(_not, _check_not)
CFN_NOT = Function(lambda arguments, run: _not(arguments[0], run), list_of("[condition]", 1, 1))
AND = Function(partial(_combine, decisive=False), list_of("[condition, condition, ...]", 2))
OR = Function(partial(_combine, decisive=True), list_of("[condition, condition, ...]", 2))
