# The Heat files stay plain files. An edit to one renames the ConfigMap, which updates the Stack.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
components:
  - ../../deploy/kustomize
resources:
  - stack.yaml
configMapGenerator:
  - name: office-templates
    files:
      - heat/main.yaml
      - heat/prod.yaml
      - heat/lib/segment.yaml
