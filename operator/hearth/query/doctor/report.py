"""Runs the checks side by side, and decides which findings will keep a Stack from working."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace

from hearth.cloud.client import Cloud
from hearth.cloud.errors import CloudError
from hearth.cloud.login.guard import Guard
from hearth.cloud.login.lockout import PasswordRefused
from hearth.cloud.profile import profile_of
from hearth.cloud.wire import OPERATOR_APIS, Api, Identity
from hearth.kube.stacks.refusals import annotation_for
from hearth.query.cluster import ClusterAccess
from hearth.query.doctor.findings import Finding, in_time
from hearth.query.doctor.fit import Fit, examine_template
from hearth.query.doctor.installation import FORBID_INSECURE, Installation
from hearth.query.doctor.quotas import Quota, read_quotas
from hearth.query.doctor.services import ServiceHealth, State, examine_service
from hearth.query.errors import UserError, is_the_operators_rule
from hearth.query.login import logging_in
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.template.files.bundle import Bundle

# Hardly a template does without these.
_ESSENTIAL = (Api.COMPUTE, Api.NETWORK, Api.IMAGE)


@dataclass
class Checkup:
    """`identity` is None if the login failed, and `fit` if there is no template."""

    operator: Installation
    identity: Identity | None = None
    services: list[ServiceHealth] = field(default_factory=list)
    quotas: list[Quota] = field(default_factory=list)
    fit: Fit | None = None
    findings: list[Finding] = field(default_factory=list)

    @property
    def is_fine(self) -> bool:
        return not any(finding.is_error for finding in self.findings)

    def needed(self, quota: Quota) -> int:
        return self.fit.needed[quota.name] if self.fit else 0

    def warn(self, reason: Reason, message: str, advice: str) -> None:
        self.findings.append(Finding(reason.value, message, advice, is_error=False))


async def check_up(
    cluster: ClusterAccess,
    secret: str,
    cloud_name: str,
    bundle: Bundle | None,
    guard: Guard,
    operator: Installation,
) -> Checkup:
    checkup = Checkup(operator)
    advice = "Change clouds.yaml in the Secret if that is not what you meant."
    listening = replace(cluster, warn=lambda text: checkup.warn(Reason.CREDENTIALS_INVALID, text, advice))
    async with AsyncExitStack() as stack:
        cloud = None
        try:
            strict = bool(operator.values(FORBID_INSECURE))
            login = logging_in(listening, secret, cloud_name, guard=guard, forbid_insecure=strict)
            connect = await stack.enter_async_context(login)
            async with in_time(Api.IDENTITY.label):
                cloud = Cloud(await connect())
            checkup.identity = cloud.identity
        except UserError as error:
            make = cluster.kubectl("create", "secret", "generic", secret, "--from-file=clouds.yaml")
            advice = f"Mend the Secret, or the names given by --secret and --cloud. To make a Secret: {make}"
            checkup.findings.append(Finding(Reason.CREDENTIALS_INVALID.value, str(error), advice))
        except PasswordRefused as error:
            forget = cluster.kubectl("annotate", "secret", secret, f"{annotation_for(cloud_name)}-")
            advice = (
                f"Mend the Secret, since Keystone may lock the account. To try it again as it is: {forget}"
            )
            checkup.findings.append(replace(Finding.of(error), advice=advice))
        except (CloudError, Blocked) as error:
            finding = Finding.of(error)
            if finding.reason == Reason.SERVICE_UNAVAILABLE.value and not is_the_operators_rule(
                finding.message
            ):
                advice = "Check auth_url and the Secret's cacert. If they are right, try again later."
                finding = replace(finding, advice=advice)
            checkup.findings.append(finding)
        async with asyncio.TaskGroup() as group:
            services = [group.create_task(_service(cloud, api)) for api in OPERATOR_APIS] if cloud else []
            if bundle:
                checkup.fit = await examine_template(bundle, cluster.limits, cloud.link if cloud else None)
    for task in services:
        _judge(checkup, *task.result())
    if checkup.fit:
        known = {finding.message for finding in checkup.findings if finding.is_error}
        checkup.findings += (each for each in checkup.fit.findings if each.message not in known)
        if checkup.fit.takes_signals and not operator.values("--signal-url"):
            message = "The template waits for signals, which need an operator that runs with --signal-url."
            advice = "Have an administrator set the chart's value signals.enabled."
            checkup.findings.append(
                Finding(Reason.INVALID_TEMPLATE.value, message, advice, is_error=bool(operator.name))
            )
    return checkup


async def _service(cloud: Cloud, api: Api) -> tuple[ServiceHealth, list[Quota] | Exception]:
    health = await examine_service(cloud, api)
    try:
        async with in_time(api.label):
            return health, await read_quotas(cloud, api) if health.state is State.OK else []
    except (CloudError, Blocked) as error:
        return health, error


def _judge(checkup: Checkup, health: ServiceHealth, quotas: list[Quota] | Exception) -> None:
    """With a template, only the services that it uses have to work."""
    api, fit = health.api, checkup.fit
    checkup.services.append(health)
    if health.finding:
        matters = api in fit.services if fit else api in _ESSENTIAL or health.state is State.UNAVAILABLE
        if matters or not (health.state is State.ABSENT and profile_of(api).optional):
            checkup.findings.append(replace(health.finding, is_error=matters))
    if isinstance(quotas, Exception):
        message = f"The quotas of {api.project} are not checked. {quotas}"
        checkup.warn(
            Reason.QUOTA_EXCEEDED, message, "Look them up in the cloud's dashboard, or ask its operator."
        )
        return
    checkup.quotas += quotas
    for quota in quotas:
        needed, room = checkup.needed(quota), f"{quota.left} of {quota.limit}"
        advice = "Delete what is no longer used, or ask the cloud's operator to raise the quota."
        if quota.left is not None and needed > quota.left:
            message = (
                f"The template needs {needed} of {api.project}'s quota {quota.name}, which has {room} left."
            )
            checkup.findings.append(Finding(Reason.QUOTA_EXCEEDED.value, message, advice))
        elif quota.left == 0 and not fit:
            checkup.warn(
                Reason.QUOTA_EXCEEDED, f"{api.project}'s quota {quota.name} has {room} left.", advice
            )
