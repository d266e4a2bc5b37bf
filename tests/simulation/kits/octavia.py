"""A load balancer and all that hangs from it."""


def balancer(d):
    subnet, prefix = d.made["subnet"], d.made["prefix"]
    provider = d.fixed("provider", None, None, None, "layer4")
    protocol = "TCP" if provider else "HTTP"
    made = d.add(
        "balancer",
        "Octavia::LoadBalancer",
        vip_subnet=subnet,
        provider=provider,
        vip_address=d.pick("address", None, None, f"{prefix}.40"),
        **d.labels("balancer", tags=False),
    )
    if "routing" in d.present and d.maybe("public"):
        d.add("ip", "Neutron::FloatingIP", floating_network="public", port_id=made.attr("vip_port_id"))
    listener = d.add(
        "listener",
        "Octavia::Listener",
        loadbalancer=made,
        protocol=protocol,
        protocol_port=d.pick("port", 80, 80, 8080),
        connection_limit=d.pick("limit", None, 100),
        allowed_cidrs=d.pick("clients", None, [], ["192.0.2.9/24"]),
    )
    d.step_out()
    algorithm = d.pick("algorithm", "ROUND_ROBIN", "SOURCE_IP")
    pool = d.add("pool", "Octavia::Pool", listener=listener, protocol=protocol, lb_algorithm=algorithm)
    d.made["balancer pool"] = pool
    for number in range(d.pick("members", 0, 1, 2)):
        d.add(
            f"member_{number}",
            "Octavia::PoolMember",
            pool=pool,
            address=f"{prefix}.{50 + number}",
            protocol_port=d.pick(f"{number}.port", 80, 80, 81),
            subnet=d.pick(f"{number}.subnet", None, subnet),
            weight=d.pick(f"{number}.weight", 1, 2),
        )
    if kind := d.pick("monitor", None, None, "HTTP", "TCP"):
        delay = d.pick("delay", 5, 10)
        d.add(
            "monitor", "Octavia::HealthMonitor", pool=pool, type=kind, delay=delay, timeout=3, max_retries=3
        )
    if protocol == "HTTP" and d.pick("policy", False, False, True):
        url = d.pick("redirect", None, "http://elsewhere.example/")
        action = "REDIRECT_TO_URL" if url else "REJECT"
        policy = d.add("policy", "Octavia::L7Policy", listener=listener, action=action, redirect_url=url)
        value = d.pick("path", "/a", "/b")
        d.add(
            "rule", "Octavia::L7Rule", l7policy=policy, type="PATH", compare_type="STARTS_WITH", value=value
        )
