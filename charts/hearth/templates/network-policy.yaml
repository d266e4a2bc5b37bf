{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- $replicas := dict "podSelector" (dict "matchLabels" (include "hearth.selector" . | fromYaml)) }}
{{- $api := dict "podSelector" (dict "matchLabels" (include "hearth.apiSelector" . | fromYaml)) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "hearth.metadata" (list . "") }}
spec:
  {{- toYaml $replicas | nindent 2 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: 8080}]
      {{- with $policy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if .Values.signals.enabled }}
    - ports: [{port: 8081}]
      {{- with $policy.signalsFrom }}
      from:
        {{- concat . (list $replicas) (ternary (list $api) (list) $.Values.api.enabled) | toYaml | nindent 8 }}
      {{- end }}
    {{- end }}
  {{- with $policy.egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - ports: [{port: 8081}]
      to:
        {{- list $replicas | toYaml | nindent 8 }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
