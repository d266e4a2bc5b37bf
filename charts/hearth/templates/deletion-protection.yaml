{{- if .Values.deletionProtection.admissionPolicy }}
{{- $name := printf "%s-deletion-protection" (include "hearth.name" .) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "hearth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- with .Values.namespaces }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
    {{- end }}
    resourceRules:
      - apiGroups: [hearth-operator.io]
        apiVersions: ["*"]
        resources: [stacks]
        operations: [DELETE]
  matchConditions:
    - name: protected
      expression: has(oldObject.spec) && has(oldObject.spec.deletionProtection) && oldObject.spec.deletionProtection
  validations:
    # A namespace's Stacks are deleted in one request, which a refusal would end. The operator holds this one.
    - expression: namespaceObject.status.phase == 'Terminating'
      messageExpression: >-
        'Stack ' + oldObject.metadata.name + ' has spec.deletionProtection. To delete it, set that to false first.'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "hearth.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
