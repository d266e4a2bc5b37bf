# Syncs ../kustomize. Set the URL to your copy of this repository, and install deploy/argocd/health-check.yaml.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: office
  namespace: argocd
  # Deleting the Application then deletes the Stack, and with it the cloud objects.
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/hearth.git
    targetRevision: main
    path: examples/kustomize
  destination:
    server: https://kubernetes.default.svc
    namespace: team-a
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # The former ConfigMap goes only when the Stack is healthy on the new one.
    syncOptions: [PruneLast=true]
