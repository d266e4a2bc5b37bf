{{- define "hearth.name" -}}
{{ ternary .Release.Name (printf "%s-hearth" .Release.Name) (contains "hearth" .Release.Name) | trunc 36 | trimSuffix "-" }}
{{- end }}

{{- define "hearth.selector" -}}
app.kubernetes.io/name: hearth
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "hearth.apiSelector" -}}
app.kubernetes.io/name: hearth-api
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "hearth.labels" -}}
{{ include "hearth.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* Takes the root and a suffix for the name. Ends in the labels, so that more can follow. */}}
{{- define "hearth.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ include "hearth.name" $root }}{{ last . }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- include "hearth.labels" $root | nindent 4 }}
{{- end }}

{{/* Takes the root and the suffix of a role's name, and ends a binding. */}}
{{- define "hearth.grant" -}}
{{- $root := first . -}}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ index . 1 }}
  name: {{ include "hearth.name" $root }}{{ last . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "hearth.name" $root }}
    namespace: {{ $root.Release.Namespace | quote }}
{{- end }}

{{- define "hearth.signalUrl" -}}
{{- $ingress := .Values.signals.ingress -}}
{{- if .Values.signals.url -}}
{{ .Values.signals.url }}
{{- else if and $ingress.enabled $ingress.host -}}
{{ ternary "http" "https" (empty $ingress.tlsSecretName) }}://{{ $ingress.host }}
{{- else -}}
{{ fail "signals.enabled needs signals.url, or signals.ingress with a host" }}
{{- end -}}
{{- end }}

{{/* The flags that every shard has. */}}
{{- define "hearth.args" -}}
{{- $host := ternary "[::]" .Values.bindAddress (eq .Values.bindAddress "::") -}}
- run
- --listen={{ $host }}:8080
- --settle-time={{ .Values.settleTime }}
- --log-level={{ .Values.log.level }}
- --log-format={{ .Values.log.format }}
{{- range .Values.namespaces }}
- --namespace={{ . }}
{{- end }}
{{- range $key, $flag := dict "allow" "allow" "deny" "deny" "artifacts" "artifact" }}
{{- range get $.Values.endpoints $key }}
- {{ printf "--%s-endpoint=%s" $flag . | quote }}
{{- end }}
{{- end }}
{{- range .Values.endpoints.allowInCluster }}
- {{ printf "--allow-in-cluster=%s" . | quote }}
{{- end }}
{{- with .Values.endpoints.proxy }}
- {{ printf "--proxy=%s" . | quote }}
{{- end }}
{{- range .Values.endpoints.noProxy }}
- {{ printf "--no-proxy=%s" . | quote }}
{{- end }}
{{- if .Values.endpoints.forbidInsecureTls }}
- --forbid-insecure-tls
{{- end }}
{{- if .Values.crds.byOperator }}
- --install-crds
{{- end }}
{{- range $name, $number := .Values.limits }}
- --{{ $name }}={{ int64 $number }}
{{- end }}
{{- if .Values.signals.enabled }}
- --signal-listen={{ $host }}:8081
- {{ printf "--signal-url=%s" (include "hearth.signalUrl" .) | quote }}
- --signal-advertise={{ ternary "[$(POD_IP)]" "$(POD_IP)" (eq .Values.bindAddress "::") }}:8081
{{- end }}
{{- if .Values.serviceCredentials.secretName }}
- --service-credentials=/etc/hearth/service/clouds.yaml
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{- define "hearth.apiArgs" -}}
{{- $host := ternary "[::]" .Values.bindAddress (eq .Values.bindAddress "::") -}}
- api
- --listen={{ $host }}:8004
- --metrics-listen={{ $host }}:8080
- --service-credentials=/etc/hearth/service/clouds.yaml
- --keep-deleted={{ .Values.api.keepDeleted }}
- --log-level={{ .Values.log.level }}
- --log-format={{ .Values.log.format }}
{{- if .Values.api.createNamespaces }}
- --create-namespaces
{{- end }}
{{- range $name, $number := .Values.limits }}
- --limit={{ $name }}={{ int64 $number }}
{{- end }}
{{- range .Values.api.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{/* Takes the root, the suffix of a Service's name, its ingress values, their key and a path. */}}
{{- define "hearth.ingress" -}}
{{- $root := first . }}
{{- $suffix := index . 1 }}
{{- $key := index . 3 }}
{{- $path := last . }}
{{- with index . 2 }}
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "hearth.metadata" (list $root $suffix) }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecretName }}
  tls:
    - hosts: [{{ quote .host }}]
      secretName: {{ quote .tlsSecretName }}
  {{- end }}
  rules:
    - host: {{ required (printf "%s.enabled needs %s.host" $key $key) .host | quote }}
      http:
        paths:
          - path: {{ $path }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "hearth.name" $root }}{{ $suffix }}
                port: {name: http}
{{- end }}
{{- end }}
