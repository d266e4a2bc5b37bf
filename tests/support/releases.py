"""What older releases of OpenStack offered, as far as a client can tell."""

from typing import NamedTuple

_SERVICES = ("compute", "block-storage", "image", "load-balancer")
# The newest version of each of those services, and the Neutron extensions that came with the release.
_RELEASES = {
    "newton": (
        ("2.38", "3.15", "2.4", None),
        """address-scope agent allowed-address-pairs auto-allocated-topology availability_zone binding
        default-subnetpools dhcp_agent_scheduler dns-integration dvr ext-gw-mode external-net extra_dhcp_opt
        extraroute flavors l3-flavors l3-ha l3_agent_scheduler multi-provider net-mtu network-ip-availability
        network_availability_zone pagination port-security project-id provider qos quotas rbac-policies router
        router_availability_zone security-group segment service-type sorting standard-attr-description
        standard-attr-revisions standard-attr-timestamp subnet-service-types subnet_allocation trunk
        trunk-details vlan-transparent""",
    ),
    "ocata": (("2.42", "3.27", "2.5", None), ""),
    "pike": (
        ("2.53", "3.43", "2.5", "2.0"),
        """data-plane-status dns-domain-ports net-mtu-writable qos-bw-limit-direction qos-default
        qos-rule-type-details quota_details revision-if-match""",
    ),
    "queens": (
        ("2.60", "3.50", "2.6", "2.0"),
        "ip-substring-filtering port-security-groups-filtering qos-fip standard-attr-tag",
    ),
    "rocky": (
        ("2.65", "3.55", "2.7", "2.2"),
        """availability_zone_filter binding-extended empty-string-filtering filter-validation fip-port-details
        floating-ip-port-forwarding port-mac-address-regenerate standard-attr-segment""",
    ),
    "stein": (
        ("2.72", "3.59", "2.7", "2.10"),
        """agent-resources-synced floatingip-pools l3-port-ip-change-not-allowed port-resource-request
        qos-bw-minimum-ingress qos-gateway-ip qos-rules-alias subnet_onboard uplink-status-propagation""",
    ),
    "train": (
        ("2.79", "3.59", "2.9", "2.13"),
        """extraroute-atomic l3-conntrack-helper rbac-security-groups router-admin-state-down-before-update
        subnetpool-prefix-ops""",
    ),
    "ussuri": (
        ("2.87", "3.60", "2.10", "2.16"),
        """qos-port-network-policy rbac-address-scope rbac-subnetpool stateful-security-group
        subnet-dns-publish-fixed-ip tag-ports-during-bulk-creation""",
    ),
}


class Feature(NamedTuple):
    """`paths` and `on` are patterns for the path below the version. Objects at `on` have the `fields`."""

    paths: str = "$^"
    fields: str = ""
    on: str = ""


EXTENSIONS = {
    "address-scope": Feature("/address-scopes", "address_scope_id ipv4_address_scope ipv6_address_scope"),
    "allowed-address-pairs": Feature(fields="allowed_address_pairs"),
    "auto-allocated-topology": Feature("/auto-allocated-topology"),
    "binding": Feature(fields="binding:host_id binding:profile binding:vif_details binding:vnic_type"),
    "dns-integration": Feature(fields="dns_assignment dns_domain dns_name"),
    "external-net": Feature(fields="router:external"),
    "extra_dhcp_opt": Feature(fields="extra_dhcp_opts"),
    "extraroute": Feature(fields="routes", on="/routers"),
    "extraroute-atomic": Feature("/routers/.*/(add|remove)_extraroutes"),
    "fip-port-details": Feature(fields="port_details"),
    "port-resource-request": Feature(fields="resource_request"),
    "port-security": Feature(fields="port_security_enabled"),
    "project-id": Feature(fields="project_id"),
    "qos": Feature("/qos/", "qos_policy_id"),
    "qos-bw-limit-direction": Feature(fields="direction", on="/qos/.*/bandwidth_limit_rules"),
    "qos-default": Feature(fields="is_default", on="/qos/"),
    "qos-fip": Feature(fields="qos_policy_id", on="/floatingips"),
    "qos-port-network-policy": Feature(fields="qos_network_policy_id"),
    "quota_details": Feature("/quotas/.*/details"),
    "rbac-policies": Feature("/rbac-policies"),
    "router": Feature("/routers|/floatingips"),
    "security-group": Feature("/security-group", "security_groups"),
    "security-groups-normalized-cidr": Feature(fields="normalized_cidr"),
    "security-groups-remote-address-group": Feature(fields="remote_address_group_id"),
    "security-groups-rules-belongs-to-default-sg": Feature(fields="belongs_to_default_sg"),
    "security-groups-shared-filtering": Feature(fields="shared", on="/security-groups"),
    # Security groups and QoS policies had a description of their own before.
    "standard-attr-description": Feature(fields="description", on="(?!/security-groups|/qos/|/extensions)"),
    "standard-attr-revisions": Feature(fields="revision_number"),
    "standard-attr-tag": Feature(".*/tags", "tags"),
    "standard-attr-timestamp": Feature(fields="created_at updated_at"),
    "stateful-security-group": Feature(fields="stateful"),
    "subnet-dns-publish-fixed-ip": Feature(fields="dns_publish_fixed_ip"),
    "subnet_allocation": Feature("/subnetpools"),
    "trunk": Feature("/trunks", "trunk_details"),
    "metering": Feature("/metering/"),
    "segment": Feature("/segments", "segment_id"),
    "vpnaas": Feature("/vpn/"),
    "floating-ip-port-forwarding": Feature("/floatingips/.*/port_forwardings", "port_forwardings"),
    "uplink-status-propagation": Feature(fields="propagate_uplink_status"),
}
# A cloud that lacks one of these lacks the extensions that match its pattern too.
DEPENDANTS = {
    "router": "router|l3|ext-gw|extraroute|external-gateway|dvr|fip|floating|enable-default-route|auto-alloc",
    "extraroute": "extraroute",
    "qos": "qos",
    "trunk": "trunk",
    "security-group": ".*security-group",
}
# Glance and Octavia take no version in a request, and so cannot refuse one. These came with each.
VERSIONED = {
    "image": {
        "2.6": Feature("/images/.*/(import|stage)|/info/import"),
        "2.7": Feature(fields="os_hash_algo os_hash_value os_hidden"),
        "2.8": Feature("/info/stores", "stores"),
        "2.10": Feature(fields="os_glance_failed_import os_glance_importing_to_stores"),
        "2.12": Feature("/images/.*/tasks", "os_glance_import_task"),
    },
    "load-balancer": {
        "2.1": Feature(
            fields="backup timeout_client_data timeout_member_connect timeout_member_data timeout_tcp_inspect"
        ),
        "2.5": Feature(fields="tags"),
        "2.6": Feature("/lbaas/flavor"),
        "2.8": Feature(fields="client_authentication client_ca_tls_container_ref tls_enabled"),
        "2.9": Feature(fields="redirect_http_code"),
        "2.10": Feature(fields="domain_name http_version"),
        "2.12": Feature(fields="allowed_cidrs"),
        "2.14": Feature("/lbaas/availabilityzone", "availability_zone"),
        "2.15": Feature(fields="tls_ciphers"),
        "2.17": Feature(fields="tls_versions"),
        "2.20": Feature(fields="alpn_protocols"),
        "2.26": Feature(fields="additional_vips"),
    },
}


def newest_versions(release):
    """By service type. None for a service that the release did not have."""
    return dict(zip(_SERVICES, _RELEASES[release][0], strict=True))


def extensions_of(release):
    names = list(_RELEASES)
    return {alias for name in names[: names.index(release) + 1] for alias in _RELEASES[name][1].split()}
