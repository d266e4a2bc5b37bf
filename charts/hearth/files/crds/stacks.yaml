# Written by `make manifests` from crds/. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: stacks.hearth-operator.io
  labels:
    app.kubernetes.io/name: hearth
spec:
  group: hearth-operator.io
  scope: Namespaced
  names:
    kind: Stack
    listKind: StackList
    plural: stacks
    singular: stack
    shortNames: [hstack]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Resources
          type: string
          jsonPath: .status.progress
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: >-
            A Stack runs an OpenStack Heat template. Hearth creates its resources, keeps them in step with
            the spec, and removes them when the Stack is deleted.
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
              description: >-
                What to run, and in which cloud. Every reference stays inside the Stack's namespace, and a
                change to what it names is applied like a change to the spec.
              type: object
              required: [cloudCredentialsRef]
              x-kubernetes-validations:
                - rule: has(self.heatApi) || has(self.template) != has(self.source)
                  message: give exactly one of template and source
                - rule: '!has(self.heatApi) || !(has(self.template) || has(self.source))'
                  message: remove heatApi to give a template or a source
                - rule: has(self.template) || !(has(self.files) || has(self.environments))
                  message: files and environments go with template; with source, they come from the source
                - rule: >-
                    has(self.stackName) == has(oldSelf.stackName)
                    && (!has(self.stackName) || self.stackName == oldSelf.stackName)
                  message: stackName is immutable
                  fieldPath: .stackName
                - rule: >-
                    has(self.stackId) == has(oldSelf.stackId)
                    && (!has(self.stackId) || self.stackId == oldSelf.stackId)
                  message: stackId is immutable
                  fieldPath: .stackId
              properties:
                cloudCredentialsRef:
                  description: >-
                    The OpenStack project to work in. It can be edited at any time, even during a delete, but
                    must go on leading to the project that holds the Stack's resources.
                  type: object
                  required: [secretName]
                  properties:
                    secretName:
                      description: >-
                        A Secret with the key clouds.yaml and, where needed, secure.yaml, cacert, tls.crt and tls.key.
                        Hearth keeps it from being deleted while the Stack needs it. Rotate it in place.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    cloudName:
                      description: The entry under `clouds` in clouds.yaml.
                      type: string
                      default: openstack
                      minLength: 1
                      maxLength: 253
                template:
                  description: >-
                    The text of a HOT or CloudFormation template. Write it as a block string (`template: |`).
                    `hearth pack` prints a Stack with every file that a template needs.
                  type: string
                  minLength: 1
                files:
                  description: >-
                    Nested templates and the files that get_file reads, by path from the template's folder.
                    A path may contain `..`.
                  type: object
                  additionalProperties:
                    type: string
                environments:
                  description: The text of environment files, merged in order.
                  type: array
                  items:
                    type: string
                source:
                  description: Where to read the template, files and environments, instead of the spec.
                  type: object
                  required: [kind, name, path]
                  x-kubernetes-validations:
                    - rule: self.kind == 'ConfigMap' || !has(self.items)
                      message: items is for a ConfigMap only
                  properties:
                    kind:
                      description: The kind of the object that holds the files. All but ConfigMap are Flux's.
                      type: string
                      enum: [ConfigMap, GitRepository, OCIRepository, Bucket]
                    name:
                      description: Its name.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    path:
                      description: The template's path in the source.
                      type: string
                      minLength: 1
                    environmentPaths:
                      description: The paths of environment files in the source, merged in order.
                      type: array
                      items:
                        type: string
                        minLength: 1
                    items:
                      description: >-
                        Paths for a ConfigMap's keys, which cannot hold a slash. A key that is not listed is
                        its own path.
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [path]
                      items:
                        type: object
                        required: [key, path]
                        properties:
                          key:
                            description: A key of the ConfigMap.
                            type: string
                            minLength: 1
                          path:
                            description: The path by which templates know it.
                            type: string
                            minLength: 1
                heatApi:
                  description: >-
                    Written by `hearth api` for a stack that Heat's clients manage. To manage it with kubectl
                    instead, replace this with a template or a source.
                  type: object
                  required: [inputsSecretName]
                  properties:
                    inputsSecretName:
                      description: The Secret with the template, files, environments and parameters.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    request:
                      description: The latest operation that a client has asked for. A stack from Heat starts without one.
                      type: object
                      required: [id, action, at]
                      properties:
                        id:
                          description: Tells it from the others.
                          type: string
                          maxLength: 64
                        action:
                          description: What is asked for.
                          type: string
                          enum: [CREATE, UPDATE, SUSPEND, RESUME, CHECK, SNAPSHOT, RESTORE, DELETE]
                        at:
                          description: When. The operation fails if it takes longer than spec.timeout.
                          type: string
                          format: date-time
                        cancel:
                          description: Set once a client has cancelled it.
                          type: string
                          enum: [Rollback, Stop]
                        snapshot:
                          description: The StackSnapshot to wait for, or to restore.
                          type: string
                          maxLength: 253
                    rollback:
                      description: Whether a create or an update that fails is taken back.
                      type: boolean
                    timeoutMinutes:
                      description: The timeout, if a client has given one.
                      type: integer
                    tags:
                      description: The stack's tags.
                      type: array
                      items:
                        type: string
                    description:
                      description: The start of the template's description, for lists.
                      type: string
                    owner:
                      description: The name of the user who created the stack.
                      type: string
                    createdAt:
                      description: When it was created.
                      type: string
                    updatedAt:
                      description: When it was last updated.
                      type: string
                parameters:
                  description: >-
                    Values for the template's parameters, as any JSON. They win over parametersFrom, which
                    wins over environments.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                parametersFrom:
                  description: >-
                    Parameter values from other objects. One from a Secret, or from a secret output, shows
                    as ****** in status, events, plans and logs, and so does whatever is built from it.
                  type: array
                  maxItems: 256
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    x-kubernetes-validations:
                      - rule: >-
                          (has(self.secretKeyRef) ? 1 : 0) + (has(self.configMapKeyRef) ? 1 : 0)
                          + (has(self.stackOutputRef) ? 1 : 0) == 1
                        message: give exactly one of secretKeyRef, configMapKeyRef and stackOutputRef
                    properties:
                      name:
                        description: The parameter to set.
                        type: string
                        minLength: 1
                      secretKeyRef:
                        description: Take the text under a key of a Secret.
                        type: object
                        required: [name, key]
                        properties:
                          name:
                            description: The Secret's name.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          key:
                            description: The key.
                            type: string
                            minLength: 1
                      configMapKeyRef:
                        description: Take the text under a key of a ConfigMap.
                        type: object
                        required: [name, key]
                        properties:
                          name:
                            description: The ConfigMap's name.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          key:
                            description: The key.
                            type: string
                            minLength: 1
                      stackOutputRef:
                        description: Take an output of another Stack. It implies dependsOn.
                        type: object
                        required: [name, output]
                        properties:
                          name:
                            description: The Stack's name.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          output:
                            description: The output's name.
                            type: string
                            minLength: 1
                          path:
                            description: Map keys and list indexes that lead to a part of the output.
                            type: array
                            items:
                              x-kubernetes-int-or-string: true
                dependsOn:
                  description: >-
                    Stacks that must be Ready before this one is created or updated. Once that has held,
                    their deletes wait for this Stack's.
                  type: array
                  maxItems: 256
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name:
                        description: The Stack's name.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                outputsSecretName:
                  description: >-
                    A Secret to keep filled with the real value of each output: text as it is, anything else
                    as JSON. It goes with the Stack. One that this Stack did not create is never overwritten.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                stackName:
                  description: >-
                    The value of OS::stack_name, and the stem of generated names. The default is the Stack's
                    own name. Immutable.
                  type: string
                  maxLength: 255
                  pattern: ^[a-zA-Z0-9][-_.a-zA-Z0-9]*$
                stackId:
                  description: >-
                    The value of OS::stack_id. The default is a random UUID. It plays no part in ownership.
                    Immutable.
                  type: string
                  minLength: 1
                  maxLength: 255
                adopt:
                  description: >-
                    Existing objects to take over instead of creating them, as a map from a resource's path
                    (such as workers/2/server) to the object's id. Each entry acts once.
                  type: object
                  additionalProperties:
                    type: string
                    minLength: 1
                adoptFrom:
                  description: >-
                    Like adopt, with generated values and group membership too, as `hearth import-heat`
                    prints them. An entry of adopt wins.
                  type: object
                  required: [secretName]
                  properties:
                    secretName:
                      description: A Secret with the key adoption.json. It may go once the Stack is Ready.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                moves:
                  description: >-
                    Resources, nested stacks and group members that get another path, or pass to another Stack
                    of the namespace, and keep their objects. Each entry acts once, and may stay. At most 200.
                  type: array
                  maxItems: 200
                  items:
                    type: object
                    required: [from, to]
                    x-kubernetes-validations:
                      - rule: "!(has(self.fromStack) && has(self.toStack))"
                        message: can have fromStack or toStack, but not both
                    properties:
                      from:
                        description: The path that it has now, such as disk or workers/2.
                        type: string
                        maxLength: 512
                        pattern: ^[^/]+(/[^/]+)*$
                      to:
                        description: The path that it is to have.
                        type: string
                        maxLength: 512
                        pattern: ^[^/]+(/[^/]+)*$
                      fromStack:
                        description: The Stack that has it now, and agrees by the same entry with toStack.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      toStack:
                        description: The Stack that is to have it, and agrees by the same entry with fromStack.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                deletionPolicy:
                  description: >-
                    What deleting the Stack does. Delete removes its cloud objects. Retain leaves them,
                    without Hearth's marker. It can still be edited during a delete.
                  type: string
                  enum: [Delete, Retain]
                  default: Delete
                deletionProtection:
                  description: >-
                    While this is true, a delete of the Stack is refused. Where admission cannot refuse it,
                    the operator holds it until this is false.
                  type: boolean
                  default: false
                approvalRules:
                  description: >-
                    Approval policies for some of the resources. The first rule that matches a resource wins
                    over approval.
                  type: array
                  maxItems: 64
                  items:
                    type: object
                    required: [path, approval]
                    properties:
                      path:
                        description: >-
                          A pattern for paths from the root, such as web/*. *, ? and [...] stay within one
                          name, and ** stands for any number of names. A match of a nested stack or a group
                          covers all that is in it.
                        type: string
                        maxLength: 256
                        x-kubernetes-validations:
                          - rule: >-
                              ('/' + self).matches(r'^(/([*][*]|[*]|([*]?([^][*/{}\\]|\[[^]/]+\]))+[*]?))+$')
                            message: >-
                              must be names joined by single slashes, with only *, ?, [...] and a lone **
                              as wildcards
                      approval:
                        description: The policy for those resources.
                        type: string
                        enum: [Never, DataLoss, Destructive, Always]
                approval:
                  description: >-
                    Which updates wait for `hearth approve`. DataLoss: those that would lose something that
                    cannot be had back, such as a disk's data, a public address or a generated secret.
                    Destructive: those too, and any that would delete, replace or rebuild anything.
                    Always: every change, the first create included. Never: none.
                    Deleting the Stack needs no approval.
                  type: string
                  enum: [Never, DataLoss, Destructive, Always]
                  default: DataLoss
                drift:
                  description: >-
                    What to do about changes made in the cloud by others. Report sets the Drifted condition.
                    Repair also undoes them, subject to approval. Ignore does not look.
                  type: string
                  enum: [Ignore, Report, Repair]
                  default: Report
                interval:
                  description: The time between drift checks, such as 30s, 10m or 1h30m. At least 1s.
                  type: string
                  default: 10m
                  maxLength: 32
                  pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('1s')
                      message: must be a duration of 1s or more, such as 10m
                stuckAfter:
                  description: >-
                    A resource that keeps failing this long is reported as stuck. Retries go on regardless.
                  type: string
                  default: 1m
                  maxLength: 32
                  pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                timeout:
                  description: >-
                    A resource that makes no progress this long is reported as stuck. Nothing is cancelled.
                  type: string
                  default: 60m
                  maxLength: 32
                  pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                onFailure:
                  description: >-
                    What a stuck create or update does. Retry goes on trying. Rollback returns to the last
                    complete revision, or to nothing, and stays there until the inputs change or someone retries.
                  type: string
                  enum: [Retry, Rollback]
                  default: Retry
                historyLimit:
                  description: >-
                    How many revisions keep their inputs, secret values included, for `hearth rollback`. The
                    last complete one is always kept. From 1 to 100.
                  type: integer
                  minimum: 1
                  maximum: 100
                  default: 10
                suspend:
                  description: Pauses creates, updates and drift checks. It stops no server, and does not hold a delete.
                  type: boolean
                  default: false
                hibernate:
                  description: >-
                    Suspends the servers once the Stack is complete, and resumes them when it is false again.
                    Changes wait meanwhile.
                  type: boolean
                  default: false
            status:
              description: A summary of the Stack's ledger. `hearth tree` and `hearth why` show more.
              type: object
              # Without a status, `helm --wait` would take a new Stack for ready.
              default:
                observedGeneration: -1
              properties:
                observedGeneration:
                  description: The generation of the spec that this status is about. It is -1 until the operator has seen the Stack.
                  type: integer
                  format: int64
                ledgerId:
                  description: The id of the Stack's ledger, which is also in the marker on its cloud objects.
                  type: string
                lastAppliedRevision:
                  description: A digest of the template, files, environments and parameters that were last fully in place.
                  type: string
                lastAttemptedRevision:
                  description: A digest of the template, files, environments and parameters that were last worked on.
                  type: string
                lastHandledReconcileAt:
                  description: The last value of the annotation reconcile.fluxcd.io/requestedAt acted on.
                  type: string
                phase:
                  description: >-
                    The state in Heat's words: CREATE, UPDATE, ROLLBACK, SUSPEND, RESUME, RESTORE or DELETE,
                    then _IN_PROGRESS, _COMPLETE or _FAILED. A failed Stack is still being retried.
                  type: string
                request:
                  description: What has become of spec.heatApi.request. Unlike the phase, a failure is final.
                  type: object
                  properties:
                    id:
                      description: The request's id.
                      type: string
                    state:
                      description: Its state, such as UPDATE_FAILED.
                      type: string
                    message:
                      description: Why.
                      type: string
                    failures:
                      description: The resources that made it fail, each with path and message.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                progress:
                  description: The counts as text, for `kubectl get`.
                  type: string
                resources:
                  description: Counts of resources, those in nested stacks included.
                  type: object
                  properties:
                    total:
                      description: How many the Stack has.
                      type: integer
                    ready:
                      description: How many are in place.
                      type: integer
                    remaining:
                      description: How many are still to be created, updated or deleted.
                      type: integer
                conditions:
                  description: >-
                    Ready is always present. Reconciling, Stalled, NestedStackStuck and Drifted are left out
                    when they are false.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type:
                        description: Ready, Reconciling, Stalled, NestedStackStuck or Drifted.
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
                blockers:
                  description: What the Stack waits for. Root causes only, the stuck ones first, at most 20.
                  type: array
                  items:
                    type: object
                    properties:
                      path:
                        description: The resource's names from the root. Empty if the whole Stack waits.
                        type: string
                      type:
                        description: The resource's type.
                        type: string
                      id:
                        description: The ID for PATH@ID in the replace and abandon annotations.
                        type: string
                      reason:
                        description: The kind of cause, such as InUse or QuotaExceeded.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      since:
                        description: When the wait began.
                        type: string
                        format: date-time
                      heldBy:
                        description: The objects that keep this one from being deleted, at most 10.
                        type: array
                        items:
                          type: object
                          properties:
                            type:
                              description: Its kind, as the openstack client spells it.
                              type: string
                            id:
                              description: Its id.
                              type: string
                            name:
                              description: Its name.
                              type: string
                            stack:
                              description: The other Stack of the namespace that it belongs to, if any.
                              type: string
                            path:
                              description: Its path in that Stack.
                              type: string
                            behind:
                              description: Whose it is, such as a port's server, with type, id and name.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                nestedStacks:
                  description: Nested stacks and groups that are not settled, at most 50.
                  type: array
                  items:
                    type: object
                    properties:
                      path:
                        description: Its names from the root.
                        type: string
                      phase:
                        description: Its state, in the same words as the Stack's.
                        type: string
                      reason:
                        description: The reason of the deepest cause.
                        type: string
                      blockedBy:
                        description: The path of the deepest cause.
                        type: string
                plan:
                  description: The update that awaits approval. Nothing of it is applied meanwhile.
                  type: object
                  properties:
                    id:
                      description: The value for the annotation hearth-operator.io/approve.
                      type: string
                    create:
                      description: How many resources would be created.
                      type: integer
                    update:
                      description: How many would be updated in place.
                      type: integer
                    replace:
                      description: How many would be replaced or rebuilt.
                      type: integer
                    delete:
                      description: How many would be deleted.
                      type: integer
                    adopt:
                      description: How many existing objects would become the Stack's own, unchanged.
                      type: integer
                    use:
                      description: How many would be read, and not owned, through a new external_id.
                      type: integer
                    release:
                      description: How many would stay in the cloud, and no longer be the Stack's.
                      type: integer
                    move:
                      description: How many would get another path, or pass to or from another Stack.
                      type: integer
                    suggestedMoves:
                      description: Entries for spec.moves that would keep what the plan makes again, at most 20.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    changes:
                      description: At most 50, those that need approval first. `hearth plan` shows all.
                      type: array
                      items:
                        type: object
                        properties:
                          path:
                            description: The resource's names from the root.
                            type: string
                          type:
                            description: The resource's type.
                            type: string
                          id:
                            description: The id of the existing object.
                            type: string
                          action:
                            description: One of create, adopt, use, move, update, rebuild, replace, release and delete.
                            type: string
                          properties:
                            description: The names of the properties that change.
                            type: array
                            items:
                              type: string
                          forcedBy:
                            description: Those of them that force a replacement or a rebuild.
                            type: array
                            items:
                              type: string
                          causedBy:
                            description: The paths of the resources whose changes give those properties new values.
                            type: array
                            items:
                              type: string
                          interrupts:
                            description: What stops working for a while, each with path and what.
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          move:
                            description: For a move, its from, to, fromStack and toStack, as in spec.moves.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          note:
                            description: Anything else worth knowing.
                            type: string
                          needsApproval:
                            description: The update waits because of this change.
                            type: boolean
                          losesData:
                            description: Something that cannot be had back would be lost.
                            type: boolean
                          loses:
                            description: What that is, such as a disk's data or a public address.
                            type: string
                          uncertain:
                            description: It hinges on a value that is not known yet, and may not happen.
                            type: boolean
                drift:
                  description: How the cloud differed at the last check, at most 20 entries.
                  type: array
                  items:
                    type: object
                    properties:
                      path:
                        description: The resource's names from the root.
                        type: string
                      type:
                        description: The resource's type.
                        type: string
                      id:
                        description: The object's id.
                        type: string
                      property:
                        description: The property that differs. Absent if the object is gone.
                        type: string
                      expected:
                        description: The value that was applied, as JSON.
                        type: string
                      actual:
                        description: The value in the cloud, as JSON.
                        type: string
                      repairFailed:
                        description: A repair has not cleared this difference, and is not repeated.
                        type: boolean
                outputs:
                  description: >-
                    The template's outputs, at most 500. Secret ones show as ******. One above 16 KiB, or beyond
                    128 KiB in all, shows as its size.
                    The Secret named by outputsSecretName has the real values.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                outputErrors:
                  description: The outputs that could not be evaluated, each with the cause.
                  type: object
                  additionalProperties:
                    type: string
