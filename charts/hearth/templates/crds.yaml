{{- /* Helm never upgrades what is in a chart's crds/ folder, so they are templates. */}}
{{- if and .Values.crds.install (not .Values.crds.byOperator) }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
---
{{ merge ($.Files.Get $path | fromYaml) (dict "metadata" (dict "annotations" $keep)) | toYaml }}
{{- end }}
{{- end }}
