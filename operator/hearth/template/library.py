"""The way into this package: `Library(bundle).root(identity)` gives the scope of the top template."""

from dataclasses import replace

from hearth.template.data.sizes import Budget
from hearth.template.evaluation.binding import Binding
from hearth.template.evaluation.evaluator import ScopeView, Shared
from hearth.template.evaluation.parsed import ParsedBundle
from hearth.template.evaluation.scope import Scope
from hearth.template.files.bundle import StackIdentity
from hearth.template.syntax.environment import Setting


class Library(ParsedBundle):
    budget: Budget
    """That of the latest `root`."""

    def root(
        self, identity: StackIdentity, *, allow_missing: bool = False, given_only: bool = False
    ) -> Scope:
        """With `allow_missing`, a parameter without a value is unknown rather than an error.

        With `given_only`, defaults are unknown too. That shows which mistakes no choice of values mends.
        """
        bundle = self._bundle
        given = dict(self.environment.parameters)
        if bundle.parameters:
            given = {name: replace(setting, optional=True) for name, setting in given.items()}
        for name, data in bundle.parameters.items():
            if data is not None or name not in given:
                given[name] = Setting(data, secret=name in bundle.secret_parameters)
        self.budget = Budget(self.limits)
        shared = Shared(self, self.budget, allow_missing, given_only)
        context = ScopeView(shared, self._root)
        binding = Binding(context)
        binding.bind(identity, given)
        return Scope(context, identity, self._registry, binding)
