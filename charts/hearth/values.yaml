image:
  # No image is published. Build it from the Dockerfile, and name your copy here.
  repository: hearth
  # The default is the chart's appVersion. A digest wins over the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# For each Deployment. One replica is active, and the others stand by.
replicas: 2

# Serve only these namespaces, and read no Secret in others. They must exist. Empty means all.
namespaces: []

# Each key gets a Deployment and a Lease of its own, and takes the Stacks labelled hearth-operator.io/shard=KEY.
# The first Deployment keeps those without the label.
shards: []

# Where a tenant's credentials may lead the operator: hosts, *.domains, addresses and CIDRs.
# Link-local addresses are always refused, and the cluster's API server, Services, Pods and nodes are closed.
endpoints:
  allow: []
  deny: [127.0.0.0/8, "::1"]
  # Opens the part of the cluster where an OpenStack runs, such as "*.openstack.svc.cluster.local".
  allowInCluster: []
  # Where Flux's artifacts may come from, in the cluster or outside. Empty means that allow and deny decide
  # that too, and that of the cluster only source-controller in flux-system is open.
  artifacts: []
  # An HTTP proxy for reaching clouds, such as http://proxy.example.com:3128. The rules above still apply.
  # If it needs a password, leave this empty and set HEARTH_PROXY from a Secret in extraEnv.
  proxy: ""
  # Clouds that are reached without the proxy.
  noProxy: []
  # Refuse a clouds.yaml that turns certificate checks off.
  forbidInsecureTls: false

# How long a create call with an unknown outcome may still take effect.
settleTime: 60s

# The --max-… flags of `hearth run`, such as {max-resources: 20000}.
limits: {}

log:
  level: info
  # text or json
  format: text

# Use "::" in a cluster whose pods have IPv6 addresses first.
bindAddress: 0.0.0.0

# Wait conditions, deployments and scaling policies need servers to reach the operator.
signals:
  enabled: false
  # What servers call. The default follows from ingress.host.
  url: ""
  service:
    type: ClusterIP
    port: 80
    annotations: {}
  ingress:
    enabled: false
    className: ""
    host: ""
    tlsSecretName: ""
    annotations: {}

# A Secret in the release's namespace. Its clouds.yaml has Hearth's own Keystone user, as the cloud openstack.
# Heat's API needs it, and so does the operator for as long as any Stack acts through a trust.
serviceCredentials:
  secretName: ""

# Heat's REST API, for openstack stack, Ansible, Terraform and Horizon.
api:
  enabled: false
  replicas: 2
  # Make a namespace for a project that has none.
  createNamespaces: false
  # How long a deleted stack and its events can be read.
  keepDeleted: 168h
  service:
    type: ClusterIP
    port: 8004
    annotations: {}
  ingress:
    enabled: false
    className: ""
    host: ""
    tlsSecretName: ""
    annotations: {}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  extraArgs: []

monitoring:
  # These two need the Prometheus operator's CRDs.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    # Where your copy of this repository can be browsed. It makes each alert's runbook_url a link.
    repositoryUrl: ""
    labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

networkPolicy:
  enabled: false
  # Lists of peers. Empty admits anyone.
  metricsFrom: []
  signalsFrom: []
  # Egress rules, which must cover the API server, the clouds and Flux. DNS and the other replicas are added.
  # Empty leaves egress open.
  egress: []

crds:
  # Turn this off for a second release in one cluster. An uninstall never removes the CRD.
  install: true
  # Have the operator install and upgrade it instead, for a tool that would delete it with the other manifests.
  byOperator: false

deletionProtection:
  # Refuse the delete of a protected Stack at admission. Without this, the operator holds such a delete.
  admissionPolicy: true

rbac:
  # Let the built-in roles view, edit and admin cover Stacks.
  aggregate: true

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 2Gi}

podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# The default prefers a different node for each replica.
affinity: {}

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
