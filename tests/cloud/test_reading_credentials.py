import json

import pytest
import trustme
import yaml

from hearth.cloud.errors import CredentialsInvalid
from hearth.cloud.login.credentials import Credentials

HORIZON = """\
# Downloaded from the dashboard.
clouds:
  openstack:
    auth:
      auth_url: https://Keystone.example:443/identity/
      username: "alice"
      password: hunter2
      project_id: 01234567
      project_name: "web"
      user_domain_name: "Default"
    regions:
    - One
    - Two
    interface: "public"
    identity_api_version: 3
"""
PARSED = Credentials(
    auth_url="https://keystone.example/identity/v3",
    region_name="One",
    username="alice",
    password="hunter2",
    project_id="01234567",
    project_name="web",
    user_domain_name="Default",
)


def parse(text, cacert=None):
    return Credentials.parse(text if isinstance(text, bytes) else text.encode(), "openstack", cacert)


def with_password(written):
    return HORIZON.replace("hunter2", written)


@pytest.mark.parametrize(
    "content",
    [
        HORIZON,
        HORIZON.replace("\n", "\r\n").encode("utf-8-sig"),
        HORIZON.encode("utf-16"),
        f"---\n{HORIZON}...\n---\n",
        with_password("old\n      password: hunter2"),
        json.dumps(yaml.load(HORIZON, yaml.BaseLoader), indent="\t"),
        HORIZON.replace("openstack:", "base: &base") + "  openstack:\n    <<: *base\n",
        HORIZON.replace("project_name", "tenant-name"),
        HORIZON + "    verify: true\n    volume_api_version: 3\n    image_format: raw\n    cacert:\n",
        HORIZON + "  another:\n    vendor_hook: x:y\n",
    ],
)
def test_every_spelling_of_a_file_gives_the_same_credentials(content):
    assert parse(content) == PARSED
    assert parse(content).fingerprint == PARSED.fingerprint


@pytest.mark.parametrize("password", ["0123", "no", "1e5", "1.10", "2020-01-01", "a{b}c", "="])
def test_a_password_is_taken_as_written(password):
    assert parse(with_password(password)).password == password


def test_a_duplicate_key_gets_a_warning():
    assert parse(HORIZON).warning == ""
    assert "sets password more than once" in parse(with_password("old\n      password: hunter2")).warning


def test_the_secret_changes_the_fingerprint_and_stays_out_of_repr():
    assert parse(with_password("other")).fingerprint != PARSED.fingerprint
    assert "hunter2" not in repr(PARSED)


def test_a_plain_domain_serves_for_the_user_and_the_project():
    text = HORIZON.replace("user_domain_name", "domain_name").replace("project_id: 01234567", "")
    assert (parse(text).user_domain_name, parse(text).project_domain_name) == ("Default", "Default")


def test_a_ca_file_is_replaced_by_the_secrets_text():
    certificate = trustme.CA().cert_pem.bytes()
    assert parse(HORIZON + "    cacert: /etc/ca.pem\n", certificate).cacert == certificate.decode()


@pytest.mark.parametrize(
    "line",
    [
        *("vendor_hook: os:abort", "profile: https://x.example", "cloud: x", "cert: /a", "key: /a"),
        *("cacert: /a", "verify: false", "insecure: true", "compute_endpoint_override: http://x.example"),
        *("auth_type: none", "auth_methods: [x]", "connect_retries: 3", "api_timeout: 1", "cache: {a: b}"),
        *("identity_api_version: 2", "network_interface: admin", "trust_id: a", "never_heard_of: 1"),
    ],
)
def test_a_key_that_hearth_would_not_obey_is_refused_by_name(line):
    with pytest.raises(CredentialsInvalid, match=line.partition(":")[0]):
        parse(HORIZON.replace("identity_api_version: 3", line))


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no `clouds` mapping"),
        ("clouds: {openstack: 3}", "must be mappings"),
        (HORIZON.replace("openstack:", "prod:"), "no cloud named 'openstack'. It has: prod"),
        (with_password(""), "no auth.application_credential_secret or auth.password. Horizon"),
        (HORIZON.replace("password", "pasword"), "Did you mean password"),
        (HORIZON.replace('username: "alice"', ""), "auth.username or auth.user_id"),
        (with_password("'hunter2"), "not one valid YAML document at line"),
        (with_password("*hunter2"), "line 7"),
        (with_password("!hunter2"), "tag at line 7"),
        (with_password("{hunter2}"), "password in clouds.yaml must be text"),
        (HORIZON + "---\n" + HORIZON, "second YAML document at line"),
        (with_password("hunter2\n      application_credential_secret: b"), "Choose with auth_type"),
        (HORIZON.replace("https://", "https://a:hunter2@"), "no user"),
        (HORIZON.replace("https://", "file://"), "http:// or https://"),
        (HORIZON.replace("identity/", "v2.0"), "Use /v3"),
        (HORIZON.replace("- One", "- {name: One, values: {interface: admin}}"), "region's own values"),
        (with_password("Zoë hunter2").encode("cp1252"), "clouds.yaml is neither UTF-8 .* Save it as UTF-8"),
        pytest.param(BOMB + HORIZON, "expands to more", id="alias bomb"),
        ("a: &a [*a]", "expands to more"),
        pytest.param("- " * 100_000, "nested more", id="deep blocks"),
        # Newer releases of libyaml refuse this one first.
        pytest.param("[" * 100_000, "nested more|not one valid", id="deep brackets"),
        pytest.param("#" * 300_000, "larger than", id="large"),
    ],
)
def test_a_mistake_is_named_without_the_password(content, words):
    with pytest.raises(CredentialsInvalid, match=words) as raised:
        parse(content)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "cacert", [b"/etc/ca.pem", b"-----BEGIN CERTIFICATE-----\nAA\n-----END CERTIFICATE-----"]
)
def test_a_ca_that_is_not_pem_is_refused(cacert):
    with pytest.raises(CredentialsInvalid, match="PEM"):
        parse(HORIZON, cacert)
