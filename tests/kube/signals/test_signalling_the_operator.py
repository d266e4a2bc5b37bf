import json
import subprocess
import sys

import pytest

from tests.support.signals import free_port
from tests.support.stacks import attr, ref, resource

TEMPLATE = {
    "resources": {
        "handle": resource("AWS::CloudFormation::WaitConditionHandle"),
        "wait": resource(
            "AWS::CloudFormation::WaitCondition", {"Handle": ref("handle"), "Timeout": 1, "Count": 2}
        ),
    },
    "outputs": {"data": {"value": attr("wait", "Data")}, "url": {"value": ref("handle")}},
}


@pytest.fixture
def flags(operator):
    port = free_port()
    flags = f"--signal-listen=:{port}", f"--signal-url=http://127.0.0.1:{port}"
    operator.restart(*flags)
    return flags


@pytest.mark.slow
def test_signals_sent_by_hand_count_across_a_restart_and_the_url_stays_secret(operator, flags, tenant):
    def signal(*arguments):
        command = [sys.executable, "-m", "hearth", "signal", "web", *arguments, "-n", tenant.namespace]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    stack = tenant.stack("web", TEMPLATE, outputsSecretName="outputs")
    stack.stalled("TimedOut")
    assert signal("wait").stdout == "Signal by-hand-1 says SUCCESS.\n"
    operator.restart(*flags)
    refused = signal("handle", "--data", '{"Status": "FINE"}')
    assert (refused.returncode, "must be SUCCESS or FAILURE" in refused.stderr) == (1, True)
    assert signal("handle", "--data", '{"Data": "up", "UniqueId": "last"}').returncode == 0

    status = stack.ready()
    assert json.loads(status["outputs"]["data"]) == {"by-hand-1": None, "last": "up"}
    token = tenant.secret_texts("outputs")["url"].rpartition("/")[2]
    assert token not in json.dumps([status, tenant.list("events")]) + operator.log
