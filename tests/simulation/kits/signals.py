"""The types that wait for a server's word."""


def waits(d):
    if d.maybe("cfn"):
        handle = d.add("cfn_handle", "AWS::CloudFormation::WaitConditionHandle")
        wait = d.add("cfn_wait", "AWS::CloudFormation::WaitCondition", Handle=handle, Timeout=60)
    else:
        handle = d.add(
            "handle", d.pick("type", "Heat::WaitConditionHandle", "Heat::UpdateWaitConditionHandle")
        )
        wait = d.add("wait", "Heat::WaitCondition", handle=handle, timeout=d.pick("timeout", 5, 60))
    d.add("after", "Neutron::Net", {"depends_on": [wait.name]}, **d.labels("after"))


def deployments(d):
    deploy_on(d, polling_server(d))


def polling_server(d, **more):
    return d.add(
        "server",
        "Nova::Server",
        flavor="m1.tiny",
        image="cirros",
        networks=[{"allocate_network": "none"}],
        user_data_format="SOFTWARE_CONFIG",
        availability_zone=d.pick("zone", None, None, "nova"),
        **more,
    )


def deploy_on(d, server, **more):
    style, text = d.fixed("style", "Software", "Structured"), d.pick("text", "one", "two")
    config = d.add("config", f"Heat::{style}Config", config=text if style == "Software" else {"text": text})
    d.step_out()
    actions = d.pick("actions", None, ["CREATE", "UPDATE", "DELETE"])
    d.add("deployment", f"Heat::{style}Deployment", server=server, config=config, actions=actions, **more)
    if group := d.pick("group", None, *["DeploymentGroup", "Deployments"] * 2):
        d.add("group", f"Heat::{style}{group}", servers={"one": server}, config=config, **more)
