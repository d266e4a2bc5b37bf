"""The template that stands for a group, made from members that arrive as data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from hearth.template.data.errors import placed
from hearth.template.data.sizes import measure, text_length
from hearth.template.data.values import Value
from hearth.template.evaluation.evaluator import Evaluation, LimitError, ScopeView
from hearth.template.syntax.expressions import Compiler, Given, Node
from hearth.template.syntax.model import Template, WrittenResource
from hearth.template.syntax.versions import DIALECTS, HOT

# Heat writes a group's members into a template of this version. So data that looks like one of its
# functions is evaluated there, even if it was plain data where the group was defined.
_DIALECT = DIALECTS[HOT]["2015-04-30"]


@dataclass(frozen=True, slots=True)
class Member:
    """A child of a group, given as data."""

    type: str
    properties: dict[str, Value]
    metadata: Value = field(default_factory=lambda: Value({}))
    depends_on: tuple[str, ...] = ()
    # deletion_policy and update_policy, where it has them.
    policies: Mapping[str, Value] = field(default_factory=dict)


# As pairs, members can be made one by one, so that a limit stops a group before it fills the memory.
Members = Mapping[str, Member] | Iterable[tuple[str, Member]]


def group_template(context: ScopeView, name: str, members: Members) -> Template:
    """For the group `name`. Each member is paid for before the next is asked for."""
    own, group = context.template, context.template.resources[name]
    template = Template(own.name, own.base, own.document, _DIALECT)
    compiler = Compiler(own.document, _DIALECT, (), group.location)
    run = Evaluation(context, (name, "members"))

    def given(value: Value) -> Node:
        # A member's lists and maps are copied and compiled before they are evaluated, and its text is copied.
        run.spend(2 * measure(value.data, run.limits) - text_length(value.data))
        return Given(compiler.compile(value.data), value.secret)

    with placed(group.location, LimitError):
        for key, member in members.items() if isinstance(members, Mapping) else members:
            run.limits.check_name(member.type, "The name of a member's type")
            properties = {each: given(value) for each, value in member.properties.items()}
            fields = {"metadata": given(member.metadata)} if member.metadata.data else {}
            fields |= {each: given(value) for each, value in member.policies.items()}
            template.resources[key] = WrittenResource(
                key, member.type, group.path, group.location, properties, member.depends_on, fields
            )
    return template
