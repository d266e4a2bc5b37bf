# The chart with its default values, for `kubectl apply -k`. docs/operations.md says how to name your image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - crds/stacks.yaml
  - operator.yaml
patches:
  # Removing this from a Git repository must not remove everyone's Stacks.
  - target: {kind: CustomResourceDefinition}
    patch: |
      kind: CustomResourceDefinition
      metadata:
        name: any
        annotations:
          argocd.argoproj.io/sync-options: Prune=false,Delete=false
          kustomize.toolkit.fluxcd.io/prune: disabled
