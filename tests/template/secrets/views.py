"""Everything that Hearth shows of a Stack."""

import base64
import json
import urllib.request

from tests.support.operator import condition


def start(tenant, name, template, text, **spec):
    """A Stack whose parameter `secret` comes from a Secret of the same name."""
    tenant.put_secret(name, {"value": text})
    source = {"name": "secret", "secretKeyRef": {"name": name, "key": "value"}}
    return tenant.stack(name, template, parametersFrom=[source], **spec)


def at_rest(stack, after=None):
    """Its status once it is Ready or blocked, at another revision than that of the status `after`."""

    def rests(status):
        moved = not after or status.get("lastAttemptedRevision") != after.get("lastAttemptedRevision")
        return moved and (status.get("blockers") or condition(status, "Ready").get("status") == "True")

    return stack.until(rests, timeout=300)


def of_stack(stack, hearth):
    found = stack.get()
    # Before a plan there is no record, and the commands only repeat status.
    planned = found["status"].get("resources", {}).get("total")
    commands = (["why"], ["tree", "-o", "json"], ["graph"]) if planned else (["why"],)
    results = [hearth(*words, stack.name) for words in commands]
    texts = [
        json.dumps(each, ensure_ascii=False)
        for each in (found["status"], found["metadata"].get("annotations"))
    ]
    return "\n".join([*texts, *(result.out + result.err for result in results)])


def of_plan(stack, hearth, folder, text, *flags):
    """What `hearth plan` says of giving the Secret another text."""
    manifest = stack.get() | {"metadata": {"name": stack.name}, "status": None}
    data = {"value": base64.b64encode(text.encode()).decode()}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": stack.name}, "data": data}
    (file := folder / "plan.yaml").write_text(f"{json.dumps(manifest)}\n---\n{json.dumps(secret)}")
    result = hearth("plan", "-f", file, *flags)
    return result.out + result.err


def of_operator(tenant, operator):
    """Its log, its metrics and the namespace's events."""
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"{operator.url}/metrics"
    ) as reply:
        metrics = reply.read().decode()
    return "\n".join([operator.log, metrics, *(event["message"] for event in tenant.list("events"))])
