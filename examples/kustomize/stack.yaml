apiVersion: hearth-operator.io/v1alpha1
kind: Stack
metadata:
  name: office
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: demo}
  source:
    kind: ConfigMap
    name: office-templates
    path: main.yaml
    environmentPaths: [prod.yaml]
    items: [{key: segment.yaml, path: lib/segment.yaml}]
