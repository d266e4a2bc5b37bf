"""Gives a template's parameters their values for one stack."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote as url_quote

from hearth.template.data import coercion
from hearth.template.data.errors import Location, Problem, Refusal
from hearth.template.data.sizes import ITEM_BYTES, measure
from hearth.template.data.values import UNKNOWN, Unknown, Value, is_known
from hearth.template.evaluation.evaluator import ScopeView
from hearth.template.files.bundle import StackIdentity
from hearth.template.syntax.constraints import CUSTOM, Constraint
from hearth.template.syntax.declarations import CFN_PSEUDO, HOT_PSEUDO
from hearth.template.syntax.environment import Setting
from hearth.template.syntax.formats import CLOUD_CONSTRAINTS
from hearth.template.syntax.model import Parameter

# Heat says this whatever the cloud, and the Mappings of existing templates count on it.
_AWS_REGION = "ap-southeast-1"


@dataclass(frozen=True, slots=True)
class CloudCheck:
    """A custom constraint that only a cloud can judge, such as nova.flavor."""

    constraint: str
    value: Any
    parameter: str
    location: Location
    secret: bool


class Binding:
    """`parent` is the place of the resource that nests the template, if one does."""

    def __init__(self, context: ScopeView, parent: Location | None = None) -> None:
        self._context, self._template, self._parent = context, context.template, parent
        self._shared, self._library = context.shared, context.shared.library
        self._account = (context.path, "parameters")
        # False if a parameter was left without a value.
        self.complete = True
        self.problems: list[Problem] = []
        self.checks: list[CloudCheck] = []
        self.secrets: list[Any] = []

    def bind(self, identity: StackIdentity, given: Mapping[str, Setting]) -> None:
        """Fills in the scope's parameters. A group has none, not even the pseudo parameters."""
        self._context.parameters, self._context.zones = self._pseudo(identity), identity.availability_zones
        self._shared.budget.reset(self._account)
        for name, setting in given.items():
            if name not in self._template.parameters:
                self._undeclared(name, setting)
        for name, parameter in self._template.parameters.items():
            self._context.parameters[name] = self._value(parameter, given.get(name))

    def _pseudo(self, identity: StackIdentity) -> dict[str, Value]:
        if self._template.dialect.hot:
            values = zip(HOT_PSEUDO, (identity.id, identity.name, identity.project_id), strict=True)
        else:
            values = zip(CFN_PSEUDO, (stack_arn(identity), identity.name, _AWS_REGION), strict=True)
        defaults = self._library.environment.defaults
        return {name: Value(str(defaults[name].data) if name in defaults else data) for name, data in values}

    def _undeclared(self, name: str, setting: Setting) -> None:
        hint = self._template.hint("parameter", name, self._template.parameters)
        location = setting.location or self._template.locate_section("parameters")
        problem = Problem(f"{self._template.name} has no parameter named {name}.{hint}", location)
        if setting.optional:
            self._library.warn(problem)
        else:
            self.problems.append(problem)

    def _value(self, parameter: Parameter, setting: Setting | None) -> Value:
        name, environment, secrecy = parameter.name, self._library.environment, self._library.secrecy
        if parameter.bad_default and not (self._parent and name in environment.defaults):
            self.problems.append(parameter.bad_default)
        if setting is None or setting.data is None:
            setting = environment.defaults.get(name)
        hidden = parameter.hidden or name in environment.encrypted
        given_secret = setting.secret if setting else self._context.holds_secret(parameter.default)
        secret = hidden or given_secret
        if parameter.type is None or (setting is None and (parameter.bad_default or self._shared.given_only)):
            return Value(UNKNOWN, secret)
        if setting is None and parameter.default is None:
            self._missing(parameter)
            return Value(UNKNOWN, secret)
        raw = setting.data if setting else parameter.default
        location = (setting and setting.location) or parameter.location
        try:
            size = measure(raw, self._library.limits)
            self._shared.budget.spend(self._account, size)
            data = coercion.to_parameter(parameter.type, raw, self._library.limits)
            if data is not raw:
                size = measure(data, self._library.limits)
            if secret:
                self.secrets += [raw] if data == raw else [raw, data]
                if given_secret and self._parent:
                    secrecy.derive(raw, data)
                else:
                    secrecy.hide(data, in_spec=not given_secret)
                    secrecy.hide(raw)
            # Heat judges a scalar as it was given, before converting it.
            judged = data if parameter.type in (coercion.LIST, coercion.JSON) else raw
            for constraint in parameter.constraints if is_known(data) else ():
                listed = len(constraint.rule) if isinstance(constraint.rule, list) else 1
                self._shared.budget.spend(self._account, size + listed * ITEM_BYTES // 10)
                self._check(parameter, constraint, Setting(judged, location, secret), default=not setting)
        except Refusal as refusal:
            self.problems.append(Problem(f"Parameter {name}: {refusal}", location))
            return Value(UNKNOWN, secret)
        return Value(data, secret)

    def _missing(self, parameter: Parameter) -> None:
        if self._parent:
            message = f"{self._template.name} needs a value for its parameter {parameter.name}."
            self.problems.append(Problem(message, self._parent))
        elif self._shared.allow_missing:
            self.complete = False
        else:
            message = f"The parameter {parameter.name} needs a value."
            self.problems.append(Problem(message, parameter.location))

    def _check(self, parameter: Parameter, constraint: Constraint, setting: Setting, default: bool) -> None:
        location = setting.location or parameter.location
        if constraint.kind == CUSTOM and constraint.rule in CLOUD_CONSTRAINTS:
            for item in setting.data if isinstance(setting.data, list) else [setting.data]:
                # No key pair is a valid choice.
                if item or constraint.rule != "nova.keypair":
                    self.checks.append(
                        CloudCheck(constraint.rule, item, parameter.name, location, setting.secret)
                    )
            return
        try:
            constraint.check(str(parameter.type), setting.data, self._library.runner, setting.secret)
        except Refusal as refusal:
            # Validation does not know whether a default will be used, and then Heat does not judge it.
            if not (default and self._shared.allow_missing):
                raise
            self._library.warn(Problem(f"Default of parameter {parameter.name}: {refusal}", location))


def stack_arn(identity: StackIdentity) -> str | Unknown:
    """How Heat refers to a stack as a whole."""
    if isinstance(identity.id, Unknown) or isinstance(identity.project_id, Unknown):
        return UNKNOWN
    project, name, id_ = (url_quote(part, "") for part in (identity.project_id, identity.name, identity.id))
    return f"arn:openstack:heat::{project}:stacks/{name}/{id_}"
