{{- /* Neither names Secrets, so only those who may read Secrets can read a ledger. */}}
{{- if .Values.rbac.aggregate }}
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "get, list, watch, create, update, patch, delete, deletecollection" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "hearth.name" $ }}-{{ $role }}
  labels:
    {{- include "hearth.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [hearth-operator.io]
    resources: [stacks, stacksnapshots]
    verbs: [{{ $verbs }}]
{{- end }}
{{- end }}
