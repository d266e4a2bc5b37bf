import json
import re
import subprocess
from datetime import datetime
from pathlib import Path

import yaml

from hearth.cloud.wire import Api
from hearth.resources.core.outcomes import Reason
from tests.kube.replicas import metric, samples, scrape
from tests.kube.templates import NETWORK, foreign_port
from tests.support.operator import condition
from tests.support.promtool import promtool
from tests.support.waiting import eventually

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
FILES = ROOT / "charts/hearth/files"
RULES = [
    rule for group in yaml.safe_load((FILES / "alerts.yaml").read_text())["groups"] for rule in group["rules"]
]
QUERIES = [
    target["expr"].replace("$__rate_interval", "5m")
    for panel in json.loads((FILES / "dashboard.json").read_text())["panels"]
    for target in panel["targets"]
]


def run_promtool(*arguments, stdin=""):
    result = subprocess.run(
        [promtool(), *arguments], input=stdin, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr


def assert_queries_find_something(text, folder):
    """Evaluated by Prometheus's own engine, on the scraped series. Counters grow by their scraped value."""
    series = []
    for sample in samples(text):
        labels = ",".join(f"{key}={json.dumps(value)}" for key, value in sample.labels.items())
        step = sample.value if sample.name.endswith(("_total", "_bucket")) else 0
        name = f'{sample.name}{{job="hearth",instance="a",{labels}}}'
        series.append({"series": name, "values": f"{sample.value:f}+{step:f}x10"})
    checks = [
        {
            "expr": f"count({query}) > bool 0",
            "eval_time": "10m",
            "exp_samples": [{"labels": "{}", "value": 1}],
        }
        for query in QUERIES
    ]
    tests = [{"interval": "1m", "input_series": series, "promql_expr_test": checks}]
    (folder / "queries.yaml").write_text(json.dumps({"tests": tests}))
    run_promtool("test", "rules", folder / "queries.yaml")


def test_a_stuck_delete_shows_in_metrics_dashboard_and_log(tenant, simulated, operator, tmp_path):
    place = {"namespace": tenant.namespace, "stack": "web"}
    created = metric(operator, "hearth_cloud_calls_total", service=Api.NETWORK, outcome="ok")
    stack = tenant.stack("web", NETWORK)
    network = stack.ready()["outputs"]["id"]
    eventually(lambda: metric(operator, "hearth_stacks", phase="CREATE_COMPLETE") >= 1)
    assert metric(operator, "hearth_cloud_calls_total", service=Api.NETWORK, outcome="ok") > created
    assert tenant.namespace not in scrape(operator)

    port = foreign_port(simulated, network)
    since = condition(stack.delete().stalled("InUse"), "Stalled")["lastTransitionTime"]
    simulated.faults.quotas["network"] = 0
    tenant.stack("refused", NETWORK).stalled("QuotaExceeded")
    stuck = "hearth_stack_stuck_since_timestamp_seconds"
    assert metric(operator, stuck, reason="InUse", **place) == datetime.fromisoformat(since).timestamp()
    assert metric(operator, "hearth_stack_delete_age_seconds", **place) > 0
    assert metric(operator, "hearth_stacks_stuck", reason="InUse") >= 1

    text = scrape(operator)
    run_promtool("check", "metrics", stdin=text)
    assert_queries_find_something(text, tmp_path)
    served = {sample.name for sample in samples(text)}
    documented = (ROOT / "docs/guides/monitoring.md").read_text()
    assert {name for rule in RULES for name in re.findall(r"hearth_\w+", rule["expr"])} <= served
    assert set(re.findall(r"# TYPE (hearth_\w+)", text)) == set(
        re.findall(r"`(hearth_(?!api_)\w+)`", documented)
    )

    assert re.search(
        rf"{tenant.namespace}/web path=net request_id=req-\S+ network POST /networks", operator.log
    )
    assert f"{tenant.namespace}/refused path=net reason=QuotaExceeded request_id=req-" in operator.log

    with operator.frozen():  # Or the Stack could be gone before it is annotated.
        simulated.delete("network", f"/ports/{port}")
        stack.annotate(requestedAt="1")
    eventually(lambda: 'stack="web"' not in scrape(operator))


def test_each_alert_fires_when_it_should_and_not_before():
    run_promtool("check", "rules", FILES / "alerts.yaml")
    run_promtool("test", "rules", HERE / "alerts.yaml")
    tests = yaml.safe_load((HERE / "alerts.yaml").read_text())["tests"]
    expected = [
        sample for test in tests for check in test["promql_expr_test"] for sample in check["exp_samples"]
    ]
    assert set(re.findall(r"Hearth\w+", str(expected))) == {rule["alert"] for rule in RULES}


def test_each_alert_leads_to_a_section_that_exists():
    headings = re.findall(r"^#+ (.+)", (ROOT / "docs/troubleshooting.md").read_text(), re.MULTILINE)
    anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
    # A plain wait is stuck too during a delete.
    reasons = set(Reason) - {Reason.SETTLING, Reason.PROGRESSING}
    for rule in RULES:
        page, _, anchor = rule["annotations"]["runbook_url"].partition("#")
        wanted = {anchor.replace("{{ $labels.reason | toLower }}", reason.lower()) for reason in reasons}
        assert (page, wanted - anchors) == ("docs/troubleshooting.md", set())
        assert rule["alert"] in (ROOT / "docs/guides/monitoring.md").read_text()
