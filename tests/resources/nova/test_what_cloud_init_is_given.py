"""These are marked `lab` because they need Debian's cloud-init, as the lab needs Debian."""

import base64
import json
import subprocess
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText

import pytest

from hearth.resources.nova.server.user_data import multipart
from tests.resources.nova import cloud_init
from tests.support.compute import server
from tests.support.stacks import hot

SCRIPT = "#!/bin/sh\necho grüß\nFrom here\n"
CONFIG = "#cloud-config\nwrite_files: [{path: /etc/motd}]\n"
CONFIGURED = {"write_files": [{"path": "/etc/motd"}]}
BOTH = MIMEMultipart(
    _subparts=[MIMEText(CONFIG, "cloud-config"), MIMEText(SCRIPT, "x-shellscript")]
).as_string()
LONG = "#!/bin/sh\n" + "echo a line\n" * 8000


async def given(hand, stack, keys=None, **properties):
    await stack.apply(hot({"server": server(keys, **properties)}))
    return base64.b64decode(hand.admin.get("server", stack.id("server"))["OS-EXT-SRV-ATTR:user_data"] or "")


@pytest.mark.lab
@pytest.mark.parametrize("kind", ["HEAT_CFNTOOLS", "SOFTWARE_CONFIG", "RAW"])
@pytest.mark.parametrize(
    ("text", "scripts", "config"),
    [(SCRIPT, [SCRIPT], {}), (CONFIG, [], CONFIGURED), (BOTH, [SCRIPT], CONFIGURED)],
    ids=["script", "cloud-config", "multipart"],
)
async def test_the_templates_parts_reach_cloud_init(hand, stack, tmp_path, kind, text, scripts, config):
    boot = cloud_init.parse(await given(hand, stack, user_data=text, user_data_format=kind), tmp_path)
    assert (boot.scripts, boot.config) == (scripts, config)


@pytest.mark.lab
async def test_a_long_script_an_admin_user_and_the_metadata_arrive_too(hand, stack, tmp_path):
    section = {"metadata": {"AWS::CloudFormation::Init": {"config": {}}}}
    boot = cloud_init.parse(await given(hand, stack, section, user_data=LONG, admin_user="ops"), tmp_path)
    assert (boot.scripts, boot.config) == ([LONG], {"user": "ops"})
    packed = base64.b64encode(json.dumps(section["metadata"]).encode()).decode()
    assert f"{packed} | base64 -d > /var/lib/heat-cfntools/cfn-init-data" in boot.boot_hooks[0]


@pytest.mark.lab
def test_the_boot_hook_writes_files_for_root_alone(tmp_path):
    target = tmp_path / "a folder" / "settings"
    boot = cloud_init.parse(multipart("", None, {str(target): "it's $HOME"}).encode(), tmp_path / "cloud")
    subprocess.run(["sh"], input=boot.boot_hooks[0], text=True, check=True)
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("it's $HOME", 0o600)


async def test_ignition_passes_unwrapped_and_too_much_is_refused(hand, stack):
    ignition = '{"ignition": {"version": "3.0.0"}}'
    assert (
        await given(hand, stack, user_data=ignition, user_data_format="SOFTWARE_CONFIG") == ignition.encode()
    )
    stack.start(hot({"server": server(user_data=LONG, user_data_format="RAW")}))
    assert "Nova takes at most 65535" in (await stack.stuck()).message
