"""The names that Hearth puts on Kubernetes objects. They are public: add freely, rename none."""

GROUP = "hearth-operator.io"
API_VERSION = f"{GROUP}/v1alpha1"
KIND = "Stack"
CRD = f"stacks.{GROUP}"

# Finalizers
STACK_FINALIZER = f"{GROUP}/stack"
LEDGER_FINALIZER = f"{GROUP}/ledger"
CREDENTIALS_FINALIZER = f"{GROUP}/credentials"
ANCHOR_FINALIZER = f"{GROUP}/anchor"
ORPHAN_FINALIZER = "orphan"
"""Kubernetes' own, which `--cascade=orphan` sets."""

# Labels that users set on a Stack. The first wins.
SHARD = f"{GROUP}/shard"
FLUX_SHARD = "sharding.fluxcd.io/key"

# Annotations on a Lease, beside SHARD
NAMESPACES = f"{GROUP}/namespaces"
SIGNAL_ADDRESS = f"{GROUP}/signal-address"
LOCK = f"{GROUP}/lock"

# Annotations that users set on a Stack
APPROVE = f"{GROUP}/approve"
CLAIM = f"{GROUP}/claim"
REPLACE = f"{GROUP}/replace"
ABANDON = f"{GROUP}/abandon"
CANCEL = f"{GROUP}/cancel"
CONTINUE = f"{GROUP}/continue"
RECOVER = f"{GROUP}/recover"
RESTORE = f"{GROUP}/restore"
ROLLBACK = f"{GROUP}/rollback"
REQUESTED_AT = "reconcile.fluxcd.io/requestedAt"

LEDGER_ID = f"{GROUP}/ledger-id"
"""An annotation on a Stack, and a label on each Secret of its ledger."""
NO_LEDGER = "none"
"""The annotation's value once the Stack has let go of its ledger, so that missing no longer means lost."""

# On a ledger's Secrets
LEDGER_TYPE = f"{GROUP}/ledger"
LEDGER_KEY = "ledger"
LEDGER_SHARD = f"ledger.{GROUP}/shard"
CHUNK = f"{GROUP}/chunk"
STACK_NAME = f"{GROUP}/stack"
"""An annotation, since a name can be too long for a label."""

# On the Secrets that hold a ledger's kept inputs and its log, beside LEDGER_ID and STACK_NAME
HISTORY_TYPE = f"{GROUP}/history"
HISTORY = f"{GROUP}/history"
"""A label: `revision` or `events`."""

# On a Stack's anchor, beside STACK_NAME
ANCHOR_TYPE = f"{GROUP}/anchor"
STACK_UID = f"{GROUP}/stack-uid"

OUTPUTS_OF = f"{GROUP}/outputs-of"
"""A label on an outputs Secret, with the id of the ledger whose Stack made it."""

LOGIN_REFUSED = f"{GROUP}/login-refused-"
"""Begins an annotation on a credentials Secret. A digest of the cloud's name follows."""

# For StackSnapshots
SNAPSHOT_CRD = f"stacksnapshots.{GROUP}"
SNAPSHOT = f"{GROUP}/snapshot"
"""On the Stack that keeps a snapshot's data: an empty label, and an annotation with the snapshot's name."""
LEFT_OUT = f"{GROUP}/left-out"
TAKEN = f"{GROUP}/taken"
"""An annotation on a snapshot, so that it is never taken a second time."""
TITLE = f"{GROUP}/title"
"""An annotation with the name that a client of Heat's API has given it."""

# For Heat's API
PROJECT = f"{GROUP}/project"
"""A label on the namespace that holds an OpenStack project's stacks."""
STACK_ID = f"{GROUP}/stack-id"
"""A label on a Stack that the API made, and on the Secrets that go with it."""
KEPT = f"{GROUP}/kept"
"""A label on each Secret that the API keeps, which says what it holds."""
SERVER = f"{GROUP}/server"
"""A label on a deployment that belongs to no stack, with a digest of its server's id."""
UNHEALTHY = f"{GROUP}/unhealthy"
"""An annotation on a Stack: the resources that its next update replaces, each with the reason."""
TRUST_FINALIZER = f"{GROUP}/trust"

# Keys in the Secrets that users make
TRUST_KEY = "trustId"
CLOUDS_KEY = "clouds.yaml"
SECURE_KEY = "secure.yaml"
PROFILES_KEY = "clouds-public.yaml"
CACERT_KEY = "cacert"
CERTIFICATE_KEY = "tls.crt"
PRIVATE_KEY = "tls.key"
ADOPTION_KEY = "adoption.json"
NAMES_A_SECRET = f"secret.{GROUP}/"
"""The start of a label of a ledger."""
