import json
import socket
from pathlib import Path

import pytest
import trustme
import yaml
from openstack.config import vendors

from hearth.cloud.errors import CredentialsInvalid
from hearth.cloud.login.credentials import Credentials
from hearth.cloud.wire import Api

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
OPTIONS = {
    "auth_url": "https://keystone.example/identity/v3",
    "username": "alice",
    "password": "hunter2",
    "project_id": "01234567",
    "project_name": "web",
    "project_domain_id": "default",
    "user_domain_name": "Default",
}
SECURE = b"clouds:\n  openstack:\n    auth:\n      password: hunter2\n"
WITHOUT_URL = HORIZON.replace("auth_url: https://Keystone.example:443/identity/", "")


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    """Reading calls nobody. Should that break, no vendor is to hear of it."""
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_, **__: pytest.fail(f"{host} was looked up"))


def parse(text, cacert=None, **files):
    return Credentials.parse(text if isinstance(text, bytes) else text.encode(), "openstack", cacert, **files)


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
        HORIZON + "    connect_retries: 3\n    status_code_retries: 3\n    has_network: true\n",
        HORIZON + "    auth_plugin: v3password\n    baremetal_endpoint_override: http://ironic.example\n",
        HORIZON + "    region_name: One,Two\n",
        HORIZON + "    cacert: /etc/ssl/certs/ca-certificates.crt\n",
        HORIZON + "    verify: /etc/pki/tls/certs/ca-bundle.crt\n",
        HORIZON + "    auth_type: v3multifactor\n    auth_methods: [v3password]\n",
        HORIZON + "  another:\n    vendor_hook: x:y\n",
    ],
)
def test_every_spelling_of_a_file_gives_the_same_credentials(content):
    assert (parse(content).auth.options, parse(content).region_name) == (OPTIONS, "One")
    assert parse(content).fingerprint == parse(HORIZON).fingerprint


@pytest.mark.parametrize(
    ("content", "secure"),
    [
        (with_password(""), SECURE),
        (with_password("stale"), SECURE.decode().encode("utf-16")),
        (HORIZON, b"# Nothing yet.\n"),
        (HORIZON, SECURE.replace(b"openstack", b"another").replace(b"hunter2", b"theirs")),
        ("clouds:\n", HORIZON.encode()),
    ],
)
def test_secure_yaml_is_laid_over_clouds_yaml(content, secure):
    assert parse(content, secure_yaml=secure) == parse(HORIZON)


@pytest.mark.parametrize(
    ("secure", "words"),
    [
        (SECURE.replace(b"hunter2", b"'hunter2"), "secure.yaml is not one valid YAML document at line"),
        (b"password: hunter2", "secure.yaml has no `clouds` mapping"),
        (SECURE + b"    vendor_hook: os:abort\n", "Remove vendor_hook"),
    ],
)
def test_secure_yaml_is_judged_like_clouds_yaml(secure, words):
    with pytest.raises(CredentialsInvalid, match=words) as raised:
        parse(HORIZON, secure_yaml=secure)
    assert "hunter2" not in str(raised.value)


def test_only_the_chosen_regions_values_count():
    regions = """- {name: One, values: {vendor_hook: "os:abort"}}
    - {name: Two, values: {interface: internal, auth: {auth_url: "https://{region_name}.example"}}}"""
    text = HORIZON.replace("- One\n    - Two", regions)
    found = parse(text + "    region_name: Two\n")
    assert (found.auth_url, found.interfaces) == ("https://two.example/v3", ("internal",))
    with pytest.raises(CredentialsInvalid, match="Remove vendor_hook"):
        parse(text)


@pytest.mark.parametrize(
    ("profile", "auth_url"),
    [
        ("citycloud", "https://one.citycloud.com:5000/v3"),
        ("otc", "https://iam.one.otc.t-systems.com/v3"),
        ("ovh", "https://auth.cloud.ovh.net/v3"),
    ],
)
def test_a_vendors_profile_gives_its_address(profile, auth_url):
    assert parse(WITHOUT_URL + f"    profile: {profile}\n").auth_url == auth_url


@pytest.mark.parametrize("line", ["profile: ours", "cloud: ours", "profile: otc"])
def test_a_profile_in_clouds_public_yaml_lies_under_the_entry_and_is_screened(line):
    profile = {"auth": {"auth_url": "https://{region_name}.example"}, "interface": "admin", "api_timeout": 9}

    def parse_with(profile):
        public = json.dumps({"public-clouds": {"ours": profile, "otc": profile}})
        return parse(f"{WITHOUT_URL}    {line}\n", public_yaml=public.encode())

    found = parse_with(profile)
    assert (found.auth_url, found.interfaces) == ("https://one.example/v3", ("public",))
    assert (found.timeout, found.warning) == (9, "")
    with pytest.raises(CredentialsInvalid, match="Remove vendor_hook"):
        parse_with(profile | {"vendor_hook": "os:abort"})
    with pytest.raises(CredentialsInvalid, match="must be a mapping"):
        parse_with("text")


def test_no_bundled_profile_is_fetched_or_fails_unexplained():
    names = [
        path.stem for path in Path(vendors.__file__).parent.iterdir() if path.suffix in (".json", ".yaml")
    ]
    assert "vexxhost" in names
    for name in names:
        try:
            assert parse(HORIZON + f"    profile: {name}\n").auth_url == OPTIONS["auth_url"]
        except CredentialsInvalid as refusal:
            assert "no longer exists" in str(refusal)


def test_the_operators_own_configuration_is_not_read(monkeypatch, tmp_path):
    expected = parse(HORIZON)
    (tmp_path / "clouds.yaml").write_text("clouds: {tenant: {interface: admin}, openstack: {verify: false}}")
    for name in ("OS_CLIENT_CONFIG_FILE", "OS_CLIENT_SECURE_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "clouds.yaml"))
    monkeypatch.setenv("OS_PASSWORD", "the operator's")
    assert parse(HORIZON) == expected
    with pytest.raises(CredentialsInvalid, match="has no auth"):
        parse(with_password(""))


def test_no_setting_is_a_format_string():
    written = "{auth[password]:>999999999999}"
    assert parse(HORIZON + f"    compute_service_name: '{written}'\n").routes[Api.COMPUTE].name == written


@pytest.mark.parametrize("password", ["0123", "no", "1e5", "1.10", "2020-01-01", "a{b}c", "="])
def test_a_password_is_taken_as_written(password):
    assert parse(with_password(password)).auth.options["password"] == password


def test_a_duplicate_key_gets_a_warning():
    assert parse(HORIZON).warning == ""
    assert "sets password more than once" in parse(with_password("old\n      password: hunter2")).warning


def test_the_secret_changes_the_fingerprint_and_stays_out_of_repr():
    assert parse(with_password("other")).fingerprint != parse(HORIZON).fingerprint
    assert "hunter2" not in repr(parse(HORIZON))


def test_a_plain_domain_serves_for_the_user_and_the_project():
    text = HORIZON.replace("user_domain_name", "domain_name").replace("project_id: 01234567", "")
    options = parse(text).auth.options
    assert (options["user_domain_name"], options["project_domain_name"]) == ("Default", "Default")


def test_a_ca_file_is_replaced_by_the_secrets_text():
    certificate = trustme.CA().cert_pem.bytes()
    assert parse(HORIZON + "    cacert: /etc/ca.pem\n", certificate).tls.authorities == certificate.decode()


@pytest.mark.parametrize(
    "line",
    [
        *("vendor_hook: os:abort", "profile: https://x.example", "cert: /a", "key: /a", "cacert: /a"),
        *("verify: /a", "insecure: maybe", "compute_endpoint_override: file:///a", "system_scope: all"),
        *("auth_type: none", "auth_type: v3oidcdeviceauthz", "auth_type: v3totp", "auth_methods: [x]"),
        *("idp_otp_key: otp", "api_timeout: 0", "api_timeout: soon", "project_nme: web"),
    ],
)
def test_a_key_that_hearth_would_not_obey_is_refused_by_name(line):
    with pytest.raises(CredentialsInvalid, match=line.partition(":")[0]):
        parse(HORIZON.replace("identity_api_version: 3", line))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (HORIZON + "    verify: false\n", "turns off the check of the cloud's certificates"),
        (HORIZON + "    api_timeout: 86400\n", "300 s is used"),
        (HORIZON + "    regoin_name: Two\n", "regoin_name, which has no effect. Did you mean region_name?"),
        (HORIZON + "    rate_limit: 2\n", "rate_limit, which has no effect"),
        (HORIZON + "    profile: ours\n", "profile ours, which openstacksdk does not bundle"),
        (HORIZON + "    project_name: shop\n", "two values for project_name"),
        (HORIZON + "cache: {class: dogpile.cache.dbm}\n", "cache, which has no effect"),
    ],
)
def test_what_works_but_is_doubtful_gets_a_warning(content, words):
    assert words in parse(content).warning


def test_a_client_certificate_must_be_whole():
    ours, theirs = (trustme.CA().issue_cert("alice.example") for _ in range(2))
    certificate, key = ours.cert_chain_pems[0].bytes(), ours.private_key_pem.bytes()
    assert parse(HORIZON, certificate=key + certificate) == parse(HORIZON, certificate=certificate, key=key)
    for files, words in (
        ({"certificate": certificate}, "lacks a PEM private key"),
        ({"key": key}, "lacks a PEM certificate"),
        ({"certificate": certificate, "key": theirs.private_key_pem.bytes()}, "not a usable pair"),
        ({"certificate": certificate, "key": key.replace(b"EC PRIV", b"ENCRYPTED PRIV")}, "passphrase"),
    ):
        with pytest.raises(CredentialsInvalid, match=words):
            parse(HORIZON, **files)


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
        (HORIZON.replace("identity/", "{path}"), "auth_url in clouds.yaml has braces"),
        (HORIZON + "    auth_type: v3multifactor\n    auth_methods: [v3password, v3totp]\n", "second factor"),
        (HORIZON.replace("- One", "- {name: One, values: [admin]}"), "a mapping of values"),
        (HORIZON + "    network_interface: inner\n", "interface of Neutron"),
        (WITHOUT_URL + "    profile: ours\n", "does not bundle. Give auth.auth_url"),
        (HORIZON + "    auth_type: v3oidcpassword\n", "needs auth.identity_provider"),
        (HORIZON + "    auth_type: token\n    token: hunter2 x\n", "a character that no token has"),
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
