{{- /*
A namespace that is deleted loses everything in it at once, the operator's RoleBinding included. A finalizer
on that binding would outlive an uninstall, so admission puts its removal off instead. Kubernetes tries again.
*/}}
{{- if .Values.namespaces }}
{{- $name := printf "%s-stacks" (include "hearth.name" .) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "hearth.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    objectSelector:
      matchLabels:
        {{- include "hearth.selector" . | nindent 8 }}
    resourceRules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        resources: [rolebindings]
        operations: [DELETE]
  matchConditions:
    # Kubernetes deletes the whole collection. Whoever names the binding can always revoke it.
    - name: with-all-others
      expression: request.?name.orValue('') == '' && oldObject.metadata.name == '{{ $name }}'
  variables:
    - name: conditions
      expression: "has(namespaceObject.status.conditions) ? namespaceObject.status.conditions : []"
    # The conditions tell of the last round. Only one that got as far as this refusal has counted the Stacks.
    - name: counted
      expression: variables.conditions.exists(c, c.type == 'NamespaceDeletionContentFailure' && c.status == 'True')
    - name: held
      expression: >-
        variables.conditions.exists(c, c.type == 'NamespaceFinalizersRemaining' && c.message.contains('hearth-operator.io/'))
  validations:
    - expression: namespaceObject.status.phase != 'Terminating' || (variables.counted && !variables.held)
      message: Hearth needs this RoleBinding until the namespace's Stacks are deleted. `hearth why` explains each.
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
