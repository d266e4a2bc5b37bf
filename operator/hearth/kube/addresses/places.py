"""Which objects tell the cluster's addresses, and where in them.

Only fields that the control plane, the nodes or an administrator fill in count. A tenant may write a
Service's externalIPs or an EndpointSlice, and could shut everyone out of their cloud by naming it there.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_network
from pathlib import Path
from typing import Any

from hearth.cloud.login.cluster import Place
from hearth.cloud.wire import Json
from hearth.kube.client.api import ObjectKind


@dataclass(frozen=True)
class AddressSource:
    path: str
    places: Callable[[Json], Iterable[Place]]
    fields: str = ""
    """A field selector."""


def sources(namespaces: Sequence[str]) -> list[AddressSource]:
    """A Pod's spec can hold secrets, so Pods are read only where Secrets are."""
    running = "spec.hostNetwork=false,status.phase!=Succeeded,status.phase!=Failed"
    api_server = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices"
    openshift = _found_at("spec.clusterNetwork.cidr", "spec.serviceNetwork")
    pods = map(ObjectKind("Pod", "v1", "pods").path, namespaces or [""])
    return [
        AddressSource("/apis/networking.k8s.io/v1/servicecidrs", _found_at("spec.cidrs")),
        # Before Kubernetes 1.33 nothing tells their range.
        AddressSource("/api/v1/services", _of_service),
        AddressSource(api_server, _of_api_server, "metadata.name=kubernetes"),
        AddressSource("/api/v1/nodes", _found_at("spec.podCIDRs", "status.addresses.address")),
        # Many network plugins ignore the nodes' podCIDRs.
        AddressSource("/apis/crd.projectcalico.org/v1/ippools", _of_calico_pool),
        AddressSource("/apis/cilium.io/v2/ciliumnodes", _found_at("spec.ipam.podCIDRs")),
        AddressSource("/apis/config.openshift.io/v1/networks", openshift),
        *(AddressSource(path, _found_at("status.podIPs.ip"), running) for path in pods),
    ]


def dns_domains(resolver: Path = Path("/etc/resolv.conf")) -> list[str]:
    """The kubelet begins a Pod's search path with `NAMESPACE.svc.DOMAIN svc.DOMAIN`."""
    try:
        text = resolver.read_text(errors="replace").lower()
    except OSError:
        return []
    return re.findall(r"(?m)^search\s.*?\.svc\.(\S+?)\.?\s+svc\.\1\b", text)


def places(texts: Iterable[Any], ports: Sequence[int] = (0,)) -> Iterator[Place]:
    """What is no address is passed over, such as a node's host name or a headless Service's `None`."""
    for text in texts:
        with suppress(ValueError):
            yield from (Place(ip_network(str(text), strict=False), port) for port in ports)


def _found_at(*paths: str) -> Callable[[Json], Iterable[Place]]:
    return lambda found: places(text for path in paths for text in _at(found, path))


def _of_service(service: Json) -> Iterator[Place]:
    place = service["metadata"]["namespace"], service["metadata"]["name"]
    api_ports = _at(service, "spec.ports.port") if place == ("default", "kubernetes") else []
    return places(_at(service, "spec.clusterIPs"), [0, *api_ports])


def _of_api_server(endpoints: Json) -> Iterator[Place]:
    return places(_at(endpoints, "endpoints.addresses"), _at(endpoints, "ports.port"))


def _of_calico_pool(pool: Json) -> Iterator[Place]:
    """A disabled pool commonly stands for a network outside, which Pods reach without NAT."""
    for_pods = "Workload" in (_at(pool, "spec.allowedUses") or ["Workload"])
    return places(_at(pool, "spec.cidr") if for_pods and not _at(pool, "spec.disabled") else ())


def _at(found: Json, path: str) -> list[Any]:
    """The values that are set at a dotted path, through any lists on the way."""
    values: list[Any] = [found]
    for key in path.split("."):
        parts = [value[key] for value in values if isinstance(value, dict) and value.get(key)]
        values = [item for part in parts for item in (part if isinstance(part, list) else [part])]
    return values
