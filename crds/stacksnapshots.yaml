apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: stacksnapshots.hearth-operator.io
  labels:
    app.kubernetes.io/name: hearth
spec:
  group: hearth-operator.io
  scope: Namespaced
  names:
    kind: StackSnapshot
    listKind: StackSnapshotList
    plural: stacksnapshots
    singular: stacksnapshot
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Stack
          type: string
          jsonPath: .spec.stackRef.name
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: >-
            A StackSnapshot holds an image of each of a Stack's servers and a snapshot of each of its volumes,
            for `hearth restore`. They are taken once, and removed when it is deleted.
          type: object
          required: [spec]
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: What to take. It cannot be changed.
              type: object
              required: [stackRef]
              x-kubernetes-validations:
                - rule: self == oldSelf
                  message: the spec is immutable
              properties:
                stackRef:
                  description: The Stack, in the same namespace.
                  type: object
                  required: [name]
                  properties:
                    name:
                      description: Its name.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
            status:
              description: How far it has got.
              type: object
              default:
                observedGeneration: -1
              properties:
                observedGeneration:
                  description: The generation of the spec that this status is about.
                  type: integer
                  format: int64
                keeper:
                  description: The Stack that holds the images and the volume snapshots, for `hearth why`.
                  type: string
                leftOut:
                  description: The paths of resources with data that it cannot hold, at most 50.
                  type: array
                  items:
                    type: string
                conditions:
                  description: Ready, Reconciling and Stalled, as on a Stack.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type:
                        description: Ready, Reconciling or Stalled.
                        type: string
                      status:
                        description: Whether it holds.
                        type: string
                        enum: ["True", "False", Unknown]
                      reason:
                        description: Why, in one word.
                        type: string
                      message:
                        description: Why, for people.
                        type: string
                      lastTransitionTime:
                        description: When its status last changed.
                        type: string
                        format: date-time
                      observedGeneration:
                        description: The generation of the spec that it is about.
                        type: integer
                        format: int64
