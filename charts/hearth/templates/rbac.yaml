{{- $name := include "hearth.name" . -}}
apiVersion: v1
kind: ServiceAccount
{{ include "hearth.metadata" (list . "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-stacks
  labels:
    {{- include "hearth.labels" . | nindent 4 }}
rules:
  # Finalizers and the ledger's id.
  - apiGroups: [hearth-operator.io]
    resources: [stacks, stacksnapshots]
    verbs: [get, list, watch, patch]
  # The Stack that keeps a snapshot's data.
  - apiGroups: [hearth-operator.io]
    resources: [stacks]
    verbs: [create, delete]
  - apiGroups: [hearth-operator.io]
    resources: [stacks/status, stacksnapshots/status]
    verbs: [patch]
  # Credentials, parameters, outputs and ledgers.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [gitrepositories, ocirepositories, buckets]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # A namespace's UID tells a restored ledger from the original.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  # Their addresses are closed to Stacks.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
{{- range .Values.namespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ ternary "ClusterRoleBinding" "RoleBinding" (empty .) }}
metadata:
  name: {{ $name }}-stacks
  {{- with . }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "hearth.labels" $ | nindent 4 }}
{{ include "hearth.grant" (list $ "ClusterRole" "-stacks") }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-crd
  labels:
    {{- include "hearth.labels" . | nindent 4 }}
rules:
  # A Stack that goes because its CRD does must not take its cloud objects along.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [stacks.hearth-operator.io, stacksnapshots.hearth-operator.io]
    verbs: [get{{ if .Values.crds.byOperator }}, create, patch{{ end }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-crd
  labels:
    {{- include "hearth.labels" . | nindent 4 }}
{{ include "hearth.grant" (list . "ClusterRole" "-crd") }}
---
# What tells the cluster's own addresses, which are closed to Stacks.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-addresses
  labels:
    {{- include "hearth.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes, services]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [servicecidrs]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    resourceNames: [kubernetes]
    verbs: [list, watch]
  - apiGroups: [crd.projectcalico.org]
    resources: [ippools]
    verbs: [list, watch]
  - apiGroups: [cilium.io]
    resources: [ciliumnodes]
    verbs: [list, watch]
  - apiGroups: [config.openshift.io]
    resources: [networks]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-addresses
  labels:
    {{- include "hearth.labels" . | nindent 4 }}
{{ include "hearth.grant" (list . "ClusterRole" "-addresses") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "hearth.metadata" (list . "-leases") }}
rules:
  # RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [hearth{{ range .Values.shards }}, hearth-{{ . }}{{ end }}]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "hearth.metadata" (list . "-leases") }}
{{ include "hearth.grant" (list . "Role" "-leases") }}
