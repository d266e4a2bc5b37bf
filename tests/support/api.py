"""`hearth api` and an operator as the chart runs them, on a control plane of their own."""

import copy
import json
import secrets
from contextlib import ExitStack, contextmanager
from urllib.parse import urlencode

from hearth.cli.commands.crds import manifests
from hearth.kube import names
from hearth.sandbox.kubernetes import ControlPlane
from tests.support.account import Account
from tests.support.chart import install
from tests.support.cloud import Cloud
from tests.support.heat import Heat
from tests.support.operator import GROUP, Operator, Tenant
from tests.support.signals import free_port

VALUES = {"serviceCredentials": {"secretName": "service"}, "api": {"enabled": True, "createNamespaces": True}}


class Frontend:
    """`api` and `operator` are the processes. `url` stays the same when they restart."""

    def __init__(self, cluster, service_entry):
        self.cluster, installation = cluster, install(cluster, **VALUES)
        self.credentials = cluster.directory / "service.yaml"
        self.credentials.write_text(json.dumps({"clouds": {"openstack": service_entry}}))
        own, signals, port = (
            f"--service-credentials={self.credentials}",
            f"127.0.0.1:{free_port()}",
            free_port(),
        )
        self.url = f"http://127.0.0.1:{port}"
        self.operator = Operator(installation, cluster.directory / "operator.log")
        self.operator_flags = own, f"--signal-listen={signals}", f"--signal-url=http://{signals}"
        self._installation = installation.api
        self.api = self.replica()
        self.api_flags = own, f"--listen=127.0.0.1:{port}", "--token-cache=5"

    def replica(self):
        return _Api(self._installation, self.cluster.directory / f"api-{secrets.token_hex(2)}.log")

    def client(self, cloud, url=None):
        """The same project and user, with Hearth as their Heat."""
        return Client(self, cloud, url or self.url)


class _Api(Operator):
    default_flags = ("--metrics-listen=127.0.0.1:0",)
    announcement = r"(?s)Serving probes and metrics on (http://[\d.:]+).*Listening on"


class Client(Heat):
    def __init__(self, frontend, cloud, url):
        self.frontend, self.cloud, self.base = frontend, cloud, f"{url}/v1/{cloud.project_id}"
        account = copy.copy(cloud.account)
        account.endpoints = account.endpoints | {"orchestration": self.base}
        super().__init__(Cloud(account, cloud.admin))

    def call(self, method, path, body=None, query=None, **options):
        return self._cloud.call("orchestration", method, path, body, query, **options)

    def get(self, path, **query):
        return self._cloud.get("orchestration", path, query)

    def act(self, stack, action, expect):
        self._cloud.post("orchestration", f"/stacks/{stack}/actions", {action: None})
        self.wait(stack, expect, 60)

    def events(self, stack, **query):
        """Each as its resource's name and its state, the oldest first."""
        found = self.get(f"/stacks/{stack}/events", sort_dir="asc", **query)["events"]
        return [(each["resource_name"], each["resource_status"]) for each in found]

    def states(self, stack):
        return {each["resource_name"]: each["resource_status"] for each in self.resources(stack)}

    @property
    def tenant(self):
        """The project's namespace, as someone with kubectl has it."""
        cluster, project = self.frontend.cluster, self.cloud.project_id
        if not cluster.request("GET", f"/api/v1/namespaces?labelSelector={GROUP}/project%3D{project}")[
            "items"
        ]:
            metadata = {"name": f"heat-{project}", "labels": {f"{GROUP}/project": project}}
            cluster.request("POST", "/api/v1/namespaces", {"metadata": metadata})
        return Tenant(cluster, f"heat-{project}", self.cloud)

    @property
    def token(self):
        return self._cloud.account.token

    def kept(self, *kinds):
        """The names of the Secrets that the API keeps."""
        found = self.tenant.list(
            "secrets", urlencode({"labelSelector": f"{names.KEPT} in ({','.join(kinds)})"})
        )
        return sorted(each["metadata"]["name"] for each in found)

    def trusts(self):
        query = {"trustor_user_id": self.cloud.user_id}
        return [each["id"] for each in self.cloud.get("identity", "/OS-TRUST/trusts", query)["trusts"]]


@contextmanager
def in_the_catalog(lab, url):
    """As the project's Heat on the interface `admin`, which nothing else uses. Gives that name."""
    service = lab.get("identity", "/services", {"type": "orchestration"}, admin=True)["services"][0]["id"]
    entry = {"service_id": service, "interface": "admin", "region_id": lab.account.entry["region_name"]}
    body = {"endpoint": entry | {"url": f"{url}/v1/%(project_id)s"}}
    made = lab.post("identity", "/endpoints", body, admin=True)["endpoint"]["id"]
    try:
        lab.put("identity", f"/OS-EP-FILTER/projects/{lab.project_id}/endpoints/{made}", admin=True)
        yield "admin"
    finally:
        lab.delete("identity", f"/endpoints/{made}", admin=True)


def add_user(cloud, role, project_id=None):
    """On the lab: a new user with one role, by default in the cloud's project."""
    name, project_id = f"{role}-{secrets.token_hex(4)}", project_id or cloud.project_id
    user = {"name": name, "domain_id": "default", "password": secrets.token_hex(12)}
    user_id = cloud.post("identity", "/users", {"user": user}, admin=True)["user"]["id"]
    role_id = cloud.get("identity", "/roles", {"name": role}, admin=True)["roles"][0]["id"]
    cloud.put("identity", f"/projects/{project_id}/users/{user_id}/roles/{role_id}", admin=True)
    project = cloud.get("identity", f"/projects/{project_id}", admin=True)["project"]["name"]
    auth = cloud.account.entry["auth"] | {
        "username": name,
        "password": user["password"],
        "project_name": project,
    }
    return Cloud(Account(cloud.account.entry | {"auth": auth}), cloud.admin)


@contextmanager
def frontend_for(cloud):
    with ExitStack() as exits:
        if cloud.is_real:
            project = cloud.get("identity", "/projects", {"name": "service"}, admin=True)["projects"][0]["id"]
            service = add_user(cloud, "service", project)
            exits.callback(cloud.delete, "identity", f"/users/{service.user_id}", admin=True)
        else:
            service = cloud.other.other
        cluster = exits.enter_context(ControlPlane())
        cluster.install_crds(manifests())
        frontend = Frontend(cluster, service.account.entry)
        exits.callback(frontend.operator.kill)
        exits.callback(frontend.api.kill)
        frontend.operator.start(*frontend.operator_flags)
        frontend.api.start(*frontend.api_flags)
        yield frontend
