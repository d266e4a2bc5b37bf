# The chart with its default values, for `kubectl apply -k`. docs/guides/installing.md says how to name your image.
# The operator installs the CRD, so that `kubectl delete -k` leaves it, and everyone's Stacks, in place.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - operator.yaml
