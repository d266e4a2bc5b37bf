{{- $signals := .Values.signals }}
{{- if $signals.enabled }}
# It leads to any replica of any shard, which passes a signal on to the active one.
apiVersion: v1
kind: Service
{{ include "hearth.metadata" (list . "-signals") }}
  {{- with $signals.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $signals.service.type }}
  selector:
    {{- include "hearth.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ $signals.service.port }}, targetPort: signals}
{{- end }}
{{- with $signals.ingress }}
{{- if .enabled }}
{{- if not $signals.enabled }}
{{- fail "signals.ingress.enabled needs signals.enabled" }}
{{- end }}
---
{{- include "hearth.ingress" (list $ "-signals" . "signals.ingress" "/v1") }}
{{- end }}
{{- end }}
