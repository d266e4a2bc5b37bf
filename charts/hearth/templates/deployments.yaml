{{- /* No shard can have the name that stands for Heat's API here. */}}
{{- range $shard := concat (list "") .Values.shards (ternary (list "API") (list) .Values.api.enabled) }}
{{- with $ }}
{{- $api := eq $shard "API" }}
{{- $suffix := ternary "-api" (ternary "" (printf "-shard-%s" $shard) (empty $shard)) $api }}
{{- $selector := printf "%s\napp.kubernetes.io/component: operator%s" (include "hearth.selector" .) $suffix }}
{{- $selector = ternary (include "hearth.apiSelector" .) $selector $api }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "hearth.metadata" (list . $suffix) }}
spec:
  replicas: {{ ternary .Values.api.replicas .Values.replicas $api }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (fromYaml $selector) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "hearth.name" . }}{{ if $api }}-api{{ end }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: hearth
          {{- with .Values.image }}
          image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            {{- include (ternary "hearth.apiArgs" "hearth.args" $api) . | nindent 12 }}
            {{- if and $shard (not $api) }}
            - --shard={{ $shard }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            {{- if $api }}
            - {name: api, containerPort: 8004}
            {{- else if .Values.signals.enabled }}
            - {name: signals, containerPort: 8081}
            {{- end }}
          {{- if or $api .Values.signals.enabled }}
          # The Service must drop the pod before its listener closes, because boot scripts do not retry.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- ternary .Values.api.resources .Values.resources $api | toYaml | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.serviceCredentials.secretName }}
            - {name: service-credentials, mountPath: /etc/hearth/service, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- with .Values.serviceCredentials.secretName }}
        - {name: service-credentials, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- $selector | nindent 20 }}
        {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" }}
      {{- with $value }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "hearth.metadata" (list . $suffix) }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
{{- end }}
{{- end }}
