# A Stack that follows a Git branch. Set the URL to your copy of this repository.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: infrastructure
spec:
  url: https://git.example.com/platform/hearth.git
  ref: {branch: main}
  interval: 1m
---
apiVersion: hearth-operator.io/v1alpha1
kind: Stack
metadata:
  name: office
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: demo}
  source:
    kind: GitRepository
    name: infrastructure
    path: examples/kustomize/heat/main.yaml
    environmentPaths: [examples/kustomize/heat/prod.yaml]
