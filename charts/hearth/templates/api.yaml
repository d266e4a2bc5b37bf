{{- $api := .Values.api }}
{{- if and $api.ingress.enabled (not $api.enabled) }}
{{- fail "api.ingress.enabled needs api.enabled" }}
{{- end }}
{{- if $api.enabled }}
{{- $name := printf "%s-api" (include "hearth.name" .) }}
{{- $_ := required "api.enabled needs serviceCredentials.secretName" .Values.serviceCredentials.secretName }}
{{- if and $api.createNamespaces .Values.namespaces }}
{{- fail "api.createNamespaces makes namespaces that the operator does not serve: leave namespaces empty" }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
{{ include "hearth.metadata" (list . "-api") }}
---
apiVersion: v1
kind: Service
{{ include "hearth.metadata" (list . "-api") }}
  {{- with $api.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $api.service.type }}
  selector:
    {{- include "hearth.apiSelector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ $api.service.port }}, targetPort: api}
---
apiVersion: v1
kind: Service
{{ include "hearth.metadata" (list . "-api-metrics") }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector:
    {{- include "hearth.apiSelector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- if $api.ingress.enabled }}
---
{{- include "hearth.ingress" (list . "-api" $api.ingress "api.ingress" "/") }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-stacks
  labels:
    {{- include "hearth.labels" . | nindent 4 }}
rules:
  - apiGroups: [hearth-operator.io]
    resources: [stacks, stacksnapshots]
    verbs: [get, list, create, patch, delete]
  # Inputs, trusts, ledgers and events.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, create, update, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-namespaces
  labels:
    {{- include "hearth.labels" . | nindent 4 }}
rules:
  # A label tells which project a namespace is for.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list{{ if $api.createNamespaces }}, create{{ end }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "hearth.metadata" (list . "-api-leases") }}
rules:
  # They tell where the operator takes signals.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]
{{- $grants := list (list "ClusterRole" "namespaces" "") (list "Role" "leases" .Release.Namespace) }}
{{- range .Values.namespaces | default (list "") }}
{{- $grants = append $grants (list "ClusterRole" "stacks" .) }}
{{- end }}
{{- range $grants }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ ternary "ClusterRoleBinding" "RoleBinding" (empty (last .)) }}
metadata:
  name: {{ $name }}-{{ index . 1 }}
  {{- with last . }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "hearth.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ first . }}
  name: {{ $name }}-{{ index . 1 }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
