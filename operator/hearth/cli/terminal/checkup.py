"""What `hearth doctor` has found, as text and as JSON."""

import textwrap
from collections.abc import Iterator, Sequence

from hearth.cli.terminal.output import one_line
from hearth.cloud.profile import describe_feature, profile_of
from hearth.cloud.wire import Json
from hearth.query.doctor.quotas import Quota
from hearth.query.doctor.report import Checkup
from hearth.query.doctor.services import ServiceHealth
from hearth.query.wording import counted

_WIDTH = 110


def checkup_json(checkup: Checkup, template: str | None) -> Json:
    login, fit = checkup.identity, checkup.fit
    return {
        "ok": checkup.is_fine,
        "operator": checkup.operator.name or None,
        "login": login
        and {"url": login.cloud, "region": login.region, "project": login.project_id, "user": login.user_id},
        "services": list(map(_service, checkup.services)),
        "quotas": [
            {"service": each.api.value, "name": each.name, "limit": each.limit, "used": each.used}
            | {"left": each.left, "needed": checkup.needed(each) if fit else None}
            for each in checkup.quotas
        ],
        "template": template and {"file": template, "resources": fit.resources if fit else 0},
        "findings": [
            {
                "severity": "error" if each.is_error else "warning",
                "reason": each.reason,
                "path": each.path or None,
            }
            | {"message": each.message, "advice": each.advice}
            for each in checkup.findings
        ],
    }


def _service(health: ServiceHealth) -> Json:
    return {
        "service": health.api.value,
        "name": health.api.project,
        "state": health.state.value,
        "url": health.url or None,
        "version": health.version or None,
        "extensions": None if health.extensions is None else sorted(health.extensions),
        "missing": [
            {"feature": gap.feature.name or None, "types": gap.types, "properties": gap.properties}
            for gap in health.gaps
        ],
    }


def checkup_lines(checkup: Checkup, template: str | None) -> Iterator[str]:
    if operator := checkup.operator.name:
        yield one_line(f"The operator's rules are those of Deployment {operator}.")
    if login := checkup.identity:
        region = f" of region {login.region}" if login.region else ""
        yield one_line(f"Logged in to project {login.project_id}{region} at {login.cloud}.")
        services = [(each.api.project, each.state, _version(each), each.url) for each in checkup.services]
        yield from _table(("Service", "State", "Version", "Address"), services)
    if gaps := [gap for health in checkup.services for gap in health.gaps]:
        yield "\nThe cloud lacks these, so a template cannot use what is listed below each:"
    for gap in gaps:
        yield f"  {describe_feature(gap.feature)}"
        yield from (
            f"    {line}" for line in textwrap.wrap(", ".join(gap.types + gap.properties), _WIDTH - 4)
        )
    if checkup.quotas:
        quotas = [
            (each.api.project, each.name, each.used, *_room(each), checkup.needed(each) or "")
            for each in checkup.quotas
        ]
        yield from _table(
            ("Service", "Quota", "Used", "Limit", "Left", "Needed" if checkup.fit else ""), quotas
        )
    for each in sorted(checkup.findings, key=lambda each: each.is_error):
        place = f"resource {each.path}: " if each.path else ""
        yield "\n" + one_line(f"{'error' if each.is_error else 'warning'}: {place}{each.message}")
        yield "  " + one_line(each.advice)
    errors = sum(each.is_error for each in checkup.findings)
    numbers = {"error": errors, "warning": len(checkup.findings) - errors}
    counts = "".join(f", {counted(number, word)}" for word, number in numbers.items() if number)
    subject = f"{template} on this cloud" if template else "This cloud"
    yield f"\n{subject}: {'will work' if checkup.is_fine else 'will not work'}{counts}"


def _version(health: ServiceHealth) -> str:
    if health.version:
        return profile_of(health.api).dated(health.version)
    return counted(len(health.extensions), "extension") if health.extensions else "-"


def _room(quota: Quota) -> tuple[object, object]:
    return ("none", "-") if quota.limit is None else (quota.limit, quota.left)


def _table(heads: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    cells = [list(map(one_line, row)) for row in (heads, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    yield ""
    for row in cells:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
