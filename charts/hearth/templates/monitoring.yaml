{{- $monitoring := .Values.monitoring -}}
apiVersion: v1
kind: Service
{{ include "hearth.metadata" (list . "-metrics") }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  # A replica that is not ready is the one whose metrics matter.
  publishNotReadyAddresses: true
  selector:
    {{- include "hearth.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- if $monitoring.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "hearth.metadata" (list . "") }}
    {{- with $monitoring.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "hearth.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      interval: {{ $monitoring.serviceMonitor.interval }}
      # A metric's namespace label is its Stack's, not the pod's.
      honorLabels: true
{{- end }}
{{- if $monitoring.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "hearth.metadata" (list . "") }}
    {{- with $monitoring.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- $rules := .Files.Get "files/alerts.yaml" | fromYaml }}
  {{- with trimSuffix "/" $monitoring.prometheusRule.repositoryUrl }}
  {{- $base := . }}
  {{- range $rules.groups }}
  {{- range .rules }}
  {{- if .alert }}
  {{- $_ := set .annotations "runbook_url" (printf "%s/%s" $base .annotations.runbook_url) }}
  {{- end }}
  {{- end }}
  {{- end }}
  {{- end }}
  {{- toYaml $rules | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "hearth.metadata" (list . "-dashboard") }}
    {{- with $monitoring.dashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  hearth.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
