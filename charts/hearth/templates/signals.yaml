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
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "hearth.metadata" (list $ "-signals") }}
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
    - host: {{ required "signals.ingress.enabled needs signals.ingress.host" .host | quote }}
      http:
        paths:
          - path: /v1
            pathType: Prefix
            backend:
              service:
                name: {{ include "hearth.name" $ }}-signals
                port: {name: http}
{{- end }}
{{- end }}
