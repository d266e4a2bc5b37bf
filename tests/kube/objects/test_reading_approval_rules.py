import pytest

from hearth.kube.objects.stack import Stack
from hearth.sandbox.kubernetes import ApiError
from tests.kube.templates import NETWORK


@pytest.mark.parametrize("pattern", ["", "/web", "web/", "a//b", "web**", "web/[0", "{a,b}", "a\\b"])
def test_a_bad_pattern_is_refused_by_the_api_server_and_by_hearth(pattern, tenant):
    rules = [{"path": pattern, "approval": "Never"}]
    with pytest.raises(ApiError, match=r"approvalRules\[0\]\.path"):
        tenant.stack("web", NETWORK, approvalRules=rules)
    fault = Stack.parse({"metadata": {"name": "web"}, "spec": {"approvalRules": rules}}).fault
    assert f"spec.approvalRules cannot be read: the pattern {pattern!r}" in fault


def test_the_api_server_takes_every_kind_of_wildcard(tenant):
    patterns = ["web/*", "**/disk", "*", "*a*b?", "web/[0-2]/x[!y]*", "a b/é.c"]
    tenant.stack(
        "web", NETWORK, suspend=True, approvalRules=[{"path": p, "approval": "Never"} for p in patterns]
    )
