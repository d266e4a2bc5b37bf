"""`hearth demo`: the real operator and a real API server, on this machine, with a simulated cloud."""

import os
import shlex
import signal
import sysconfig
import time
from importlib.resources import files
from typing import Annotated

import typer

from hearth.cli.commands.crds import manifests
from hearth.cli.files import inputs
from hearth.cli.files.packing import stack_objects
from hearth.cli.terminal.connecting import in_cluster
from hearth.cli.terminal.output import one_line, say
from hearth.cli.tour.story import Story
from hearth.engine.graph.offline import render
from hearth.query.errors import UserError
from hearth.sandbox.furnishing import furnish
from hearth.sandbox.kubernetes import SandboxError, is_fetched, program
from hearth.sandbox.playground import CLOUD, SECRET, Playground, playground
from hearth.template.data.errors import TemplateError
from hearth.template.data.limits import Limits

_EXAMPLE, _OWN = "shop", "demo"


def command(
    template: Annotated[
        str | None, typer.Option("--template", "-t", metavar="FILE", help="Run your own template.")
    ] = None,
    environment: inputs.EnvironmentOption = None,
    parameter: inputs.ParameterOption = None,
    parameter_file: inputs.ParameterFileOption = None,
    fetch: inputs.FetchOption = True,
    keep: Annotated[bool, typer.Option("--keep", help="Leave everything up until Ctrl-C.")] = False,
) -> None:
    """Create and delete a Stack on a local control plane and a simulated cloud.

    It needs no cluster, cloud, container or root, and touches none that you have. With your own template,
    the simulated cloud is given the images, flavors, networks and keypairs that the template names.
    """
    if template is None and (environment or parameter or parameter_file):
        raise typer.BadParameter("Environments and parameters need a template.", param_hint="--template")
    name, limits = _EXAMPLE if template is None else _OWN, Limits()
    path = str(files("hearth.sandbox") / "example" / "shop.yaml") if template is None else template
    try:
        seconds = inputs.FETCH_SECONDS if fetch else None
        found = inputs.load(path, environment, parameter, parameter_file, limits, seconds)
        if found.unreadable:
            raise TemplateError(*found.unreadable.values())
        graph = render(found.bundle, name, limits).graph
        credentials = {"secretName": SECRET, "cloudName": CLOUD}
        (stack,) = stack_objects({"name": name}, credentials, found.bundle, limits, configmap=False)
    except TemplateError as error:
        inputs.complain(error.problems, path)
        raise typer.Exit(1) from None
    # Nobody watches a demo for an hour.
    stack["spec"] |= {"stuckAfter": "10s", "timeout": "30s"}

    if not is_fetched():
        say("Downloading etcd, kube-apiserver and kubectl. That is about 155 MB, once.")
    say("Starting a Kubernetes control plane, a simulated OpenStack and the operator...")
    started = time.monotonic()
    try:
        with playground(manifests(), "--settle-time=5s") as ground:
            if made := furnish(ground.cloud, graph):
                listed = ", ".join(f"{kind.replace('_', ' ')} {each}" for kind, each in made)
                say(one_line(f"The simulated cloud now has what the template names: {listed}."))
            fine = in_cluster(
                None, None, lambda cluster: Story(cluster, ground, stack).tell(template is None, keep)
            )
            if keep:
                _stay(ground, name)
            elif fine:
                say(f"That took {time.monotonic() - started:.0f} s. To look around: hearth demo --keep")
    except SandboxError as error:
        raise UserError(str(error)) from error
    raise typer.Exit(0 if fine else 1)


def _stay(ground: Playground, name: str) -> None:
    say("\nEverything stays up until Ctrl-C. In another terminal:\n")
    say(f"  export KUBECONFIG={shlex.quote(str(ground.plane.kubeconfig))}")
    say(f"  export OS_CLIENT_CONFIG_FILE={shlex.quote(str(ground.clouds_yaml))} OS_CLOUD={CLOUD}")
    folders = os.pathsep.join([sysconfig.get_path("scripts"), str(program("kubectl").parent)])
    say(f'  export PATH="$PATH"{os.pathsep}{shlex.quote(folders)}')
    say(f"  hearth tree {name}")
    say(f"  hearth pack mine -t TEMPLATE --secret {SECRET} --cloud {CLOUD} | kubectl apply -f -")
    say(f"\nThe operator's log is {ground.operator_log}")
    while True:
        signal.pause()
