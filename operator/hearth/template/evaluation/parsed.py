"""A stack's files, each parsed once, and the problems found in them. All its scopes share these."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, islice

from hearth.template.data.errors import Location, Problem, Refusal, TemplateError, placed
from hearth.template.data.limits import DEFAULT_LIMITS, Limits
from hearth.template.files.bundle import Bundle
from hearth.template.files.documents import read_document
from hearth.template.files.heat_yaml import Used
from hearth.template.files.names import TEMPLATE_SUFFIXES, Files
from hearth.template.secrets.masking import Masker
from hearth.template.secrets.secrecy import Secrecy
from hearth.template.syntax.environment import Environment
from hearth.template.syntax.model import Parameter, Template
from hearth.template.syntax.parser import parse_template
from hearth.template.syntax.registry import Registry
from hearth.template.workers.runner import Runner

_MOST_REPORTED = 1000


class ParsedBundle:
    """Raises TemplateError with every problem that it can find.

    With `keep_going`, a problem that can be worked around goes into `problems` instead, here and in every
    scope, so that a validator can go on to find the rest. Nothing may be built from such scopes.
    """

    def __init__(
        self,
        bundle: Bundle,
        limits: Limits = DEFAULT_LIMITS,
        *,
        keep_going: bool = False,
        masker: Masker | None = None,
    ) -> None:
        self.limits = limits
        check_bundle_size(bundle, limits)
        self.secrecy = Secrecy(bundle, masker)
        self.files = Files(bundle)
        self.runner = Runner(limits)
        self.environment = Environment(limits, lambda name: self._parameter_types.get(name))
        self._bundle = bundle
        self._keep_going = keep_going
        self._problems: dict[Problem, None] = {}
        self._warnings: dict[Problem, None] = {}
        self._parsed: dict[tuple[str, str], Template | TemplateError] = {}
        self.used = Used()

        self._root = self._parse(bundle.template, bundle.template_name, "")
        problems = list(self._root.problems)
        for index, text in enumerate(bundle.environments):
            base = bundle.environment_names[index] if index < len(bundle.environment_names) else ""
            try:
                document = read_document(text, base or f"environments[{index}]", self.limits, self.used)
            except TemplateError as error:
                raise TemplateError(*problems, *error.problems) from None
            self.environment.add(document, base)
            self.warn(*document.warnings)
        self._registry = Registry.of(self.environment.registry)
        self.report([*problems, *self.environment.problems])

    @property
    def warnings(self) -> list[Problem]:
        return list(self._warnings)

    @property
    def problems(self) -> list[Problem]:
        return list(self._problems)

    @cached_property
    def needs_zones(self) -> bool:
        """Whether Fn::GetAZs may be used, so that the root's identity needs its availability zones."""
        return self.mentions("Fn::GetAZs")

    def mentions(self, word: str) -> bool:
        return any(word in text for text in (self._bundle.template, *self.files.texts.values()))

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        """Those of the top template."""
        return self._root.parameters

    def is_hidden(self, parameter: str) -> bool:
        """Whether the top template declares the parameter as hidden."""
        return parameter in self._root.parameters and self._root.parameters[parameter].hidden

    # What scopes use.

    def warn(self, *problems: Problem) -> None:
        self._warnings.update(dict.fromkeys(problems[: max(0, _MOST_REPORTED - len(self._warnings))]))

    def report(self, problems: Iterable[Problem]) -> None:
        distinct = dict.fromkeys(islice(problems, _MOST_REPORTED))
        if distinct and (not self._keep_going or len(self._problems) >= _MOST_REPORTED):
            raise TemplateError(*distinct)
        self._problems.update(distinct)

    def template(self, name: str) -> Template:
        template = self._parse(self.files.texts[name], name, name)
        self.report(template.problems)
        return template

    def inline_template(self, text: str, name: str, base: str) -> Template:
        """A template that arrives as a value. If it is a file's text, its paths start from that file."""
        file = self.files.name_of(text)
        template = self._parse(text, file or name, file or base)
        self.report(template.problems)
        return template

    def _parse(self, text: str, name: str, base: str) -> Template:
        if (base, text) not in self._parsed:
            try:
                document = read_document(text, name, self.limits, self.used)
                template = self._parsed[base, text] = parse_template(document, base, self.runner, self.limits)
                self.warn(*template.warnings)
            except TemplateError as error:
                self._parsed[base, text] = error
        parsed = self._parsed[base, text]
        if isinstance(parsed, TemplateError):
            raise TemplateError(*parsed.problems)
        return parsed

    @cached_property
    def _parameter_types(self) -> dict[str, str | None]:
        """How to merge a parameter depends on its type, in whichever template declares it."""
        templates = []
        for name, text in self.files.texts.items():
            if name.endswith(TEMPLATE_SUFFIXES):
                with suppress(TemplateError):  # Not every YAML file is a template.
                    templates.append(self._parse(text, name, name))
        return {name: each.type for one in (*templates, self._root) for name, each in one.parameters.items()}


def check_bundle_size(bundle: Bundle, limits: Limits) -> None:
    with placed(None):
        if len(bundle.environments) > limits.max_environments:
            raise Refusal(limits.exceeded("max_environments", "There are too many environments"))
        for name in (bundle.template_name, *bundle.files, *bundle.not_text, *bundle.environment_names):
            limits.check_name(name, "The name of a file")
    texts = (bundle.template, *bundle.files.values(), *bundle.environments)
    sizes = accumulate(len(text.encode(errors="replace")) for text in texts)
    if any(size > limits.max_template_bytes for size in sizes):
        message = limits.exceeded("max_template_bytes", "The template and its files have too many bytes")
        raise TemplateError(Problem(message, Location(bundle.template_name)))
