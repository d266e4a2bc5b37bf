"""Every option of the chart that needs no other operator's CRD."""

EVERYTHING = {
    "image": {"digest": "sha256:" + "0" * 64, "pullSecrets": ["pull"]},
    "namespaces": ["team-a", "2026"],
    "shards": ["blue", "7"],
    "endpoints": {
        "allow": ["*.cloud.example.com"],
        "allowInCluster": ["*.openstack.svc.cluster.local"],
        "proxy": "http://proxy.example.com:3128",
        "noProxy": ["10.0.0.0/8"],
        "forbidInsecureTls": True,
        "artifacts": ["source-controller.flux-system.svc.cluster.local"],
    },
    "settleTime": "2m",
    "limits": {"max-template-bytes": 8388608},
    "log": {"format": "json"},
    "signals": {
        "enabled": True,
        "service": {"annotations": {"a": "b"}},
        "ingress": {
            "enabled": True,
            "className": "public",
            "host": "signals.example.com",
            "tlsSecretName": "tls",
            "annotations": {"a": "b"},
        },
    },
    "serviceCredentials": {"secretName": "service"},
    "api": {
        "enabled": True,
        "ingress": {"enabled": True, "host": "heat.example.com", "tlsSecretName": "tls"},
    },
    "networkPolicy": {
        "enabled": True,
        "metricsFrom": [{"namespaceSelector": {"matchLabels": {"name": "monitoring"}}}],
        "signalsFrom": [{"ipBlock": {"cidr": "192.0.2.0/24"}}],
        "egress": [{"ports": [{"port": 443}]}],
    },
    "podLabels": {"team": "platform"},
    "podAnnotations": {"a": "b"},
    "priorityClassName": "system-cluster-critical",
    "nodeSelector": {"kubernetes.io/os": "linux"},
    "tolerations": [{"key": "a", "operator": "Exists"}],
    "extraArgs": ["--resync=5m"],
    "extraEnv": [{"name": "SSL_CERT_DIR", "value": "/authorities"}],
    "extraVolumes": [{"name": "authorities", "configMap": {"name": "authorities"}}],
    "extraVolumeMounts": [{"name": "authorities", "mountPath": "/authorities"}],
}
