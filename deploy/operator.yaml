# Written by `make manifests` from charts/hearth. Do not edit.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hearth
  namespace: "hearth-system"
  labels:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
    app.kubernetes.io/version: "0.2.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: hearth
      app.kubernetes.io/instance: "hearth"
      app.kubernetes.io/component: operator
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: hearth
  namespace: "hearth-system"
  labels:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
    app.kubernetes.io/version: "0.2.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hearth-stacks
  labels:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
    app.kubernetes.io/version: "0.2.0"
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hearth-crd
  labels:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
    app.kubernetes.io/version: "0.2.0"
rules:
  # A Stack that goes because its CRD does must not take its cloud objects along.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [stacks.hearth-operator.io, stacksnapshots.hearth-operator.io]
    verbs: [get, create, patch]
---
# What tells the cluster's own addresses, which are closed to Stacks.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hearth-addresses
  labels:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
    app.kubernetes.io/version: "0.2.0"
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
kind: ClusterRole
metadata:
  name: hearth-edit
  labels:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
    app.kubernetes.io/version: "0.2.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [hearth-operator.io]
    resources: [stacks, stacksnapshots]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hearth-view
  labels:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
    app.kubernetes.io/version: "0.2.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [hearth-operator.io]
    resources: [stacks, stacksnapshots]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hearth-stacks
  labels:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: hearth-stacks
subjects:
  - kind: ServiceAccount
    name: hearth
    namespace: "hearth-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hearth-crd
  labels:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: hearth-crd
subjects:
  - kind: ServiceAccount
    name: hearth
    namespace: "hearth-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hearth-addresses
  labels:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: hearth-addresses
subjects:
  - kind: ServiceAccount
    name: hearth
    namespace: "hearth-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hearth-leases
  namespace: "hearth-system"
  labels:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
    app.kubernetes.io/version: "0.2.0"
rules:
  # RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [hearth]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hearth-leases
  namespace: "hearth-system"
  labels:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: hearth-leases
subjects:
  - kind: ServiceAccount
    name: hearth
    namespace: "hearth-system"
---
apiVersion: v1
kind: Service
metadata:
  name: hearth-metrics
  namespace: "hearth-system"
  labels:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
    app.kubernetes.io/version: "0.2.0"
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  # A replica that is not ready is the one whose metrics matter.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hearth
  namespace: "hearth-system"
  labels:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
    app.kubernetes.io/version: "0.2.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: hearth
      app.kubernetes.io/instance: "hearth"
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/component: operator
        app.kubernetes.io/instance: hearth
        app.kubernetes.io/name: hearth
    spec:
      serviceAccountName: hearth
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: hearth
          image: "hearth:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --listen=0.0.0.0:8080
            - --settle-time=60s
            - --log-level=info
            - --log-format=text
            - "--deny-endpoint=127.0.0.0/8"
            - "--deny-endpoint=::1"
            - --install-crds
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 2Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: hearth
                    app.kubernetes.io/instance: "hearth"
                    app.kubernetes.io/component: operator
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: hearth-deletion-protection
  labels:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
    app.kubernetes.io/version: "0.2.0"
spec:
  failurePolicy: Fail
  matchConstraints:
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
  name: hearth-deletion-protection
  labels:
    app.kubernetes.io/name: hearth
    app.kubernetes.io/instance: "hearth"
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: hearth-deletion-protection
  validationActions: [Deny]
