"""The lab's Heat, which is the oracle for what a template means."""

import secrets
from contextlib import contextmanager

from tests.support.waiting import eventually

_API = "orchestration"


class Heat:
    """A template is text or a dict. `inputs` are Heat's: `parameters`, `files`, `environment` and so on.

    `create`, `update` and `delete` wait, and fail unless the stack ends as `expect` says.
    """

    def __init__(self, cloud):
        self._cloud = cloud

    def create(self, template, name=None, *, expect="CREATE_COMPLETE", timeout=600, **inputs):
        """Returns the stack's `NAME/ID`, which the other methods take. `expect=None` does not wait."""
        name = name or f"heat-{secrets.token_hex(4)}"
        body = {"stack_name": name, "template": template, "disable_rollback": True, **inputs}
        stack = f"{name}/{self._cloud.post(_API, '/stacks', body)['stack']['id']}"
        self.wait(stack, expect, timeout)
        return stack

    def update(self, stack, template, *, expect="UPDATE_COMPLETE", timeout=600, **inputs):
        def latest_event():
            query = {"sort_dir": "desc", "limit": 1}
            return self._cloud.get(_API, f"/stacks/{stack}/events", query)["events"][0]["id"]

        before = latest_event()
        self._cloud.put(_API, f"/stacks/{stack}", {"template": template, **inputs})
        # Until Heat starts, the stack still shows how the previous update ended.
        eventually(lambda: latest_event() != before, timeout)
        self.wait(stack, expect, timeout)

    def delete(self, stack, *, expect="DELETE_COMPLETE", timeout=600):
        self._cloud.delete(_API, f"/stacks/{stack}")
        self.wait(stack, expect, timeout)

    @contextmanager
    def stack(self, template, name=None, **inputs):
        """A stack that lasts as long as the block."""
        stack = self.create(template, name, expect=None, **inputs)
        try:
            self.wait(stack, "CREATE_COMPLETE")
            yield stack
        finally:
            self.delete(stack)

    def wait(self, stack, expect, timeout=600):
        if expect is None:
            return
        action = expect.partition("_")[0]

        def ended():
            shown = self.show(stack, resolve_outputs=False)
            assert shown["stack_status"] in (f"{action}_COMPLETE", f"{action}_FAILED", expect)
            return shown

        shown = eventually(ended, timeout)
        assert shown["stack_status"] == expect, f"{shown['stack_status']}: {shown['stack_status_reason']}"

    def show(self, stack, **query):
        return self._cloud.get(_API, f"/stacks/{stack}", query)["stack"]

    def resources(self, stack, nested_depth=0):
        return self._cloud.get(_API, f"/stacks/{stack}/resources", {"nested_depth": nested_depth})[
            "resources"
        ]

    def outputs(self, stack):
        outputs = self.show(stack)["outputs"]
        errors = {
            output["output_key"]: output["output_error"] for output in outputs if "output_error" in output
        }
        assert not errors, f"Heat could not resolve {errors}"
        return {output["output_key"]: output["output_value"] for output in outputs}
