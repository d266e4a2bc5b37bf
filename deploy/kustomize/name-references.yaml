nameReference:
  - kind: ConfigMap
    version: v1
    fieldSpecs:
      - {group: hearth-operator.io, kind: Stack, path: spec/source/name}
      - {group: hearth-operator.io, kind: Stack, path: spec/parametersFrom/configMapKeyRef/name}
  - kind: Secret
    version: v1
    fieldSpecs:
      - {group: hearth-operator.io, kind: Stack, path: spec/cloudCredentialsRef/secretName}
      - {group: hearth-operator.io, kind: Stack, path: spec/parametersFrom/secretKeyRef/name}
      - {group: hearth-operator.io, kind: Stack, path: spec/adoptFrom/secretName}
  - kind: Stack
    group: hearth-operator.io
    fieldSpecs:
      - {group: hearth-operator.io, kind: Stack, path: spec/dependsOn/name}
      - {group: hearth-operator.io, kind: Stack, path: spec/parametersFrom/stackOutputRef/name}
  - kind: GitRepository
    group: source.toolkit.fluxcd.io
    fieldSpecs:
      - {group: hearth-operator.io, kind: Stack, path: spec/source/name}
  - kind: OCIRepository
    group: source.toolkit.fluxcd.io
    fieldSpecs:
      - {group: hearth-operator.io, kind: Stack, path: spec/source/name}
  - kind: Bucket
    group: source.toolkit.fluxcd.io
    fieldSpecs:
      - {group: hearth-operator.io, kind: Stack, path: spec/source/name}
