import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from hearth.engine.graph.offline import render
from hearth.template.data.limits import Limits
from hearth.template.files.bundle import Bundle
from tests.support.operator import StackHandle

PACK = ["pack", "web", "--secret", "openstack", "--cloud", "demo"]
SCRIPT = b"#!/bin/sh\r\n\techo  \n"
PROJECT = {
    "app/main.yaml": """
        HOT
        parameters: {y: {type: string}}
        resources:
          direct: {type: lib/child.yaml}
          mapped: {type: "My::Child"}
        outputs:
          all: {value: [get_attr: [direct, text], get_attr: [mapped, text], get_file: blob, get_param: y]}
    """,
    "app/lib/child.yaml": "HOT\noutputs: {text: {value: {get_file: ../../shared/boot script.sh}}}",
    "app/blob": b"\xff\xfe\x00\x80",
    "shared/boot script.sh": SCRIPT,
    "site/env.yaml": "resource_registry: {'My::Child': lib/child.yaml}",
    "site/lib/child.yaml": "HOT\noutputs: {text: {value: {get_file: note}}}",
    "site/lib/note": "from the site",
}
FLAGS = ["-t", "app/main.yaml", "-e", "site/env.yaml", "--parameter", "y=1e3"]
EXPECTED = [SCRIPT.decode(), "from the site", "//4AgA==\n", "1e3"]


def evaluated(spec):
    bundle = Bundle(spec["template"], spec["files"], spec.get("environments", ()), spec.get("parameters", {}))
    return render(bundle, "web", Limits()).outputs["all"].data


def test_a_packed_stack_means_what_its_files_meant(hearth, write):
    write(PROJECT)
    stack = yaml.safe_load(hearth(*PACK, *FLAGS).out)
    assert stack["spec"]["cloudCredentialsRef"] == {"secretName": "openstack", "cloudName": "demo"}
    assert evaluated(stack["spec"]) == EXPECTED
    assert hearth("render", *FLAGS, "-o", "json").json["outputs"]["all"] == EXPECTED


@pytest.mark.parametrize("flags", [[], ["--configmap"]], ids=["inline", "configmap"])
def test_it_means_the_same_to_the_operator(flags, operator, tenant, hearth, write):
    write(PROJECT)
    packed = hearth(*PACK, *FLAGS, *flags, "--cloud", tenant.cloud.cloud_name, "-n", tenant.namespace).out
    tenant.cluster.kubectl("apply", "-f", "-", stdin=packed)
    assert StackHandle(tenant, "web").ready()["outputs"] == {"all": EXPECTED}


def test_every_missing_file_is_named_and_nothing_is_printed(hearth, write, tmp_path):
    write({"main.yaml": "HOT\noutputs:\n  a: {value: {get_file: gone}}\n  b: {value: {get_file: pipe}}"})
    os.mkfifo(tmp_path / "pipe")
    run = hearth(*PACK, "-t", "main.yaml")
    assert (run.code, run.out) == (1, "")
    assert run.err.splitlines() == [
        "main.yaml:3:15: error: The file gone cannot be read: no such file or directory.",
        "main.yaml:4:15: error: The file pipe cannot be read: it is not a regular file.",
    ]


@pytest.mark.parametrize(("kib", "code", "advice"), [(300, 0, "--server-side"), (1100, 1, "Flux")])
def test_a_size_that_kubernetes_balks_at_comes_with_advice(kib, code, advice, hearth, write):
    write({"main.yaml": "HOT\noutputs: {a: {value: {get_file: big}}}", "big": "x" * 1024 * kib})
    run = hearth(*PACK, "-t", "main.yaml", "--configmap")
    assert run.code == code
    assert advice in run.err


@pytest.fixture
def web(tmp_path):
    """Serves the folder www. /endless never ends, and /silent never starts."""
    over = threading.Event()

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            if self.path == "/silent":
                over.wait()
            elif self.path == "/endless":
                self.send_response(200)
                self.end_headers()
                while not over.is_set():
                    self.wfile.write(b"x" * 65536)
            else:
                super().do_GET()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "www"))
    server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    over.set()
    server.shutdown()
    server.server_close()


def test_pack_fetches_urls_and_validate_only_when_asked(web, hearth, write):
    main = f"HOT\nresources: {{r: {{type: '{web.url}/lib/c.yaml'}}}}\n"
    main += "outputs: {all: {value: {get_attr: [r, a]}}}"
    write(
        {
            "main.yaml": main,
            "www/lib/c.yaml": "HOT\noutputs: {a: {value: {get_file: ../a b}}}",
            "www/a b": "far",
        }
    )
    refused = hearth("validate", "-t", "main.yaml")
    assert (refused.code, web.requests) == (1, [])
    assert "--fetch" in refused.out
    assert hearth("validate", "-t", "main.yaml", "--fetch").code == 0
    assert evaluated(yaml.safe_load(hearth(*PACK, "-t", "main.yaml").out)["spec"]) == "far"


@pytest.mark.parametrize(
    ("path", "seconds", "reason"),
    [
        ("endless", "60", "--max-template-bytes"),
        ("silent", "0.1", "--fetch-seconds"),
        ("gone", "60", "answered 404"),
        ("nosy.yaml", "60", "may not name a local one"),
    ],
)
def test_a_bad_download_is_refused_with_its_reason(path, seconds, reason, web, hearth, write, tmp_path):
    write(
        {
            "main.yaml": f"HOT\noutputs: {{a: {{value: {{get_file: '{web.url}/{path}'}}}}}}",
            "www/nosy.yaml": f"HOT\noutputs: {{a: {{value: {{get_file: 'file://{tmp_path}/main.yaml'}}}}}}",
        }
    )
    run = hearth(*PACK, "-t", "main.yaml", "--fetch-seconds", seconds)
    assert (run.code, run.out) == (1, "")
    assert reason in run.err
