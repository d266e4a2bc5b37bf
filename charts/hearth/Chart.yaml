apiVersion: v2
name: hearth
description: A Kubernetes operator that runs OpenStack Heat templates
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [openstack, heat, operator]
