"""One template with its parameters' values: a stack, a nested stack or a group."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from hearth.template.data import coercion
from hearth.template.data.errors import Problem, Refusal, TemplateError, kind, placed
from hearth.template.data.sizes import ITEM_BYTES
from hearth.template.data.values import UNKNOWN, Unknown, Value
from hearth.template.evaluation.binding import Binding
from hearth.template.evaluation.definitions import Definition, define_resources
from hearth.template.evaluation.evaluator import Evaluation, ExpressionError, ScopeView
from hearth.template.evaluation.inspection import Inspected, Inspection
from hearth.template.evaluation.members import Members, group_template
from hearth.template.files.bundle import StackIdentity
from hearth.template.files.names import TEMPLATE_SUFFIXES
from hearth.template.functions.base import Resolver
from hearth.template.syntax.environment import Setting
from hearth.template.syntax.expressions import OMITTED, Literal, MapOf, Node
from hearth.template.syntax.guards import Guards
from hearth.template.syntax.model import Template
from hearth.template.syntax.registry import Entry, Registry


class Scope:
    """Made by Library.root, and from there by `nest`, `nest_text` and `group`."""

    def __init__(
        self,
        context: ScopeView,
        identity: StackIdentity,
        registry: Registry,
        binding: Binding,
        ancestors: tuple[Template, ...] = (),
    ) -> None:
        template = self._template = context.template
        self._context, self._library = context, context.shared.library
        self._registry = registry
        self._lineage = (template, *ancestors)
        self.secrecy, self.holds_secret = context.secrecy, context.holds_secret
        self.identity = identity
        self.secrets, self.checks, self.complete = binding.secrets, binding.checks, binding.complete
        self.output_names = tuple(template.outputs)

        inspection = Inspection(context)
        inspection.pay(ITEM_BYTES * registry.cost(len(template.resources)))
        for name, condition in template.conditions.items():
            inspection.walk(condition, template.locate_section("conditions", name), Inspected())
        self.definitions = define_resources(inspection)
        self._shown: dict[str, bool | Unknown] = {}
        for name, output in template.outputs.items():
            test = output.condition
            shown = inspection.truth(test, output.location, Inspected()) if test else True
            self._shown[name] = shown
            if shown is not False:
                inspection.walk(output.value, output.location, Inspected(certain=shown is True))
        self.decided = inspection.decided
        # Each (resource, attribute, place) that is sure to be read, by a resource or an output.
        self.attribute_uses = inspection.attribute_uses
        self._library.report([*binding.problems, *inspection.problems])

    @property
    def immutable(self) -> dict[str, Any]:
        """The values of the parameters that an update must not change."""
        values = self._context.parameters
        return {name: values[name].data for name, each in self._template.parameters.items() if each.immutable}

    @property
    def template(self) -> Template:
        return self._template

    @property
    def parameters(self) -> Mapping[str, Value]:
        """With the pseudo parameters."""
        return self._context.parameters

    def declares(self, name: str) -> bool:
        """Whether the template has this resource, even if a condition leaves it out."""
        return name in self._template.resources

    def properties(self, name: str, resolver: Resolver) -> dict[str, Value]:
        resource, definition = self._template.resources[name], self.definitions[name]
        run = Evaluation(self._context, (name, "properties"), resolver)
        values: dict[str, Value] = {}
        problems: list[Problem] = []
        for key, node in resource.properties.items():
            try:
                value = self._evaluate(run, node, definition)
            except ExpressionError as error:
                problems += error.problems
                continue
            if value.data is not OMITTED:
                values[key] = value
        if problems:
            raise TemplateError(*problems)
        return values

    def secret_at(self, name: str, keys: Sequence[str], resolver: Resolver) -> bool:
        """Whether a nested property is secret. Where one function computes a whole map, that decides."""
        node: Node = MapOf(self._template.resources[name].properties)
        for key in keys:
            if not isinstance(node, MapOf):
                break
            node = node.items.get(key) or Literal(None)
        run = Evaluation(self._context, (name, "secrecy"), resolver)
        return self._evaluate(run, node, self.definitions[name]).secret

    def metadata(self, name: str, resolver: Resolver) -> Value:
        return self._map(name, "metadata", resolver)

    def update_policy(self, name: str, resolver: Resolver) -> Value:
        return self._map(name, "update_policy", resolver)

    def output(self, name: str, resolver: Resolver) -> Value:
        if name not in self._shown:
            message = f"{self._template.name} has no output named {name}."
            message += self._template.hint("output", name, self._shown)
            raise TemplateError(Problem(message, self._template.locate_section("outputs")))
        if self._shown[name] is not True:
            return Value(UNKNOWN if self._shown[name] else None)
        output = self._template.outputs[name]
        value = Evaluation(self._context, ("output", name, ""), resolver).value(output.value, output.location)
        return Value(None, value.secret) if value.data is OMITTED else value

    def _evaluate(self, run: Evaluation, node: Node, definition: Definition) -> Value:
        try:
            return run.value(node, definition.location)
        except ExpressionError:
            if definition.certain:
                raise
            if isinstance(node, MapOf):  # Its other entries can still be told.
                entries = {key: self._evaluate(run, item, definition) for key, item in node.items.items()}
                data = {key: each.data for key, each in entries.items() if each.data is not OMITTED}
                return Value(data, any(each.secret for each in entries.values()))
            # The resource may never exist.
            return Value(UNKNOWN, run.secret)

    def _map(self, name: str, field: str, resolver: Resolver) -> Value:
        node, definition = self._template.resources[name].fields.get(field), self.definitions[name]
        if node is None:
            return Value({})
        value = self._evaluate(Evaluation(self._context, (name, field), resolver), node, definition)
        if value.data is OMITTED or not value.data:
            return Value({}, value.secret)
        if not isinstance(value.data, dict | Unknown):
            raise self._error(name, f"{field} must be a map, not {kind(value.data)}.")
        return value

    def guards(self, name: str) -> Guards:
        return self._registry.guards(name) if self._registry.resources else frozenset()

    def implementation(self, name: str) -> str | Template:
        """After the registry: the name of a built-in type, which may not exist, or a nested template."""
        target, entry = self._follow(name)
        if not target.endswith(TEMPLATE_SUFFIXES):
            if target.endswith((".yml", ".json", ".hot")):
                raise self._error(
                    name, f"The name of a nested template must end in .yaml or .template: {target}"
                )
            return target
        # A group's members may have been described further up, and handed down in a parameter.
        bases = [] if entry else [template.base for template in self._lineage]
        with placed(self.definitions[name].location):
            found = self._library.files.find(bases, target)
        return self._library.template(found)

    def read_file(self, name: str, reference: str) -> str:
        """A file that a property of the resource `name` refers to."""
        with placed(self.definitions[name].location):
            return self._library.files.read(self._template.base, reference)

    def nest(
        self,
        name: str,
        template: Template,
        properties: dict[str, Value],
        identity: StackIdentity,
        resolver: Resolver,
    ) -> "Scope":
        """The stack of a template resource, whose properties become its parameters."""
        definition, given, problems = self.definitions[name], {}, []
        for key, value in properties.items():
            data, location = value.data, definition.locate(key)
            if key in template.parameters and (type_name := template.parameters[key].type):
                try:
                    data = coercion.from_property(type_name, data, self._library.limits)
                    if value.secret:
                        self.secrecy.derive(value.data, data)
                except Refusal as refusal:
                    problems.append(Problem(f"Property {key}: {refusal}", location))
                    data = UNKNOWN
            given[key] = Setting(data, location, value.secret)
        facade = partial(self._facade, name, resolver)
        return self._child(name, template, given, identity, facade, problems)

    def nest_text(
        self, name: str, text: Value, parameters: dict[str, Value], identity: StackIdentity
    ) -> "Scope":
        """The stack of a resource that takes a template as a property's text."""
        definition = self.definitions[name]
        label = f"{self._template.name} ({self.secrecy.masker.path(name)})"
        try:
            template = self._library.inline_template(text.data, label, self._template.base)
        except TemplateError as error:
            if not text.secret:
                raise
            raise TemplateError(*map(self.secrecy.blotted, error.problems)) from None
        if text.secret:
            with placed(definition.location):
                self.secrecy.parse(text.data, template.document.data)
            self.secrecy.name(template.resources)
        given = {
            key: Setting(each.data, definition.location, each.secret) for key, each in parameters.items()
        }
        return self._child(name, template, given, identity, None, [], text.secret)

    def group(self, name: str, members: Members, identity: StackIdentity) -> "Scope":
        """A scope whose resources are the members."""
        template = group_template(self._context, name, members)
        self.secrecy.name(member for member in template.resources if not member.isdecimal())
        registry = self._registry.inside(name, None)
        context = ScopeView(self._context.shared, template, self._path_to(name), zones=self._context.zones)
        return Scope(context, identity, registry, Binding(context), self._lineage)

    def _child(
        self,
        name: str,
        template: Template,
        given: dict[str, Setting],
        identity: StackIdentity,
        facade: Callable[[str], Value] | None,
        problems: list[Problem],
        spliced: bool = False,
    ) -> "Scope":
        if template in self._lineage:
            what = f"{template.name} includes itself, so its nesting has no end"
            raise self._error(name, self._library.limits.exceeded("max_nesting", what))
        context = ScopeView(self._context.shared, template, self._path_to(name), facade, spliced)
        binding = Binding(context, self.definitions[name].location)
        binding.bind(identity, given)
        binding.problems += problems
        registry = self._registry.inside(name, self._follow(name)[1] if facade else None)
        return Scope(context, identity, registry, binding, self._lineage)

    def _path_to(self, name: str) -> tuple[str, ...]:
        limits = self._library.limits
        if len(self._context.path) >= limits.max_nesting:
            raise self._error(name, limits.exceeded("max_nesting", "Stacks are nested too deeply"))
        return (*self._context.path, name)

    def _facade(self, name: str, resolver: Resolver, part: str) -> Value:
        if part == "deletion_policy":
            return Value(self.definitions[name].deletion_policy if self.decided else UNKNOWN)
        return self._map(name, part, resolver)

    def _follow(self, name: str) -> tuple[str, Entry | None]:
        with placed(self.definitions[name].location):
            return self._registry.follow(self.definitions[name].type, name)

    def _error(self, name: str, message: str) -> TemplateError:
        return TemplateError(Problem(message, self.definitions[name].location))
