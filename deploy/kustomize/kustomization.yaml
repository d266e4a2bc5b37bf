# List this folder under `components`, and a Stack's references follow generated and prefixed names.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations:
  - name-references.yaml
