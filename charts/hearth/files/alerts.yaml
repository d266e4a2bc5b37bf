# Prometheus rules for Hearth. docs/guides/monitoring.md describes them.
groups:
  - name: hearth.stacks
    rules:
      # The window carries an alert across a take-over, when no replica reports the Stack for a moment.
      - alert: HearthStackStuck
        expr: max by (namespace, stack, reason) (max_over_time(hearth_stack_stuck_since_timestamp_seconds[2m]))
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Stack {{ $labels.namespace }}/{{ $labels.stack }} is stuck with {{ $labels.reason }}.
          description: Run `hearth why {{ $labels.stack }} -n {{ $labels.namespace }}`.
          runbook_url: docs/troubleshooting.md#{{ $labels.reason | toLower }}
      - alert: HearthDeletePending
        expr: max by (namespace, stack) (max_over_time(hearth_stack_delete_age_seconds[2m])) > 3600
        labels:
          severity: warning
        annotations:
          summary: The delete of Stack {{ $labels.namespace }}/{{ $labels.stack }} has taken over an hour.
          description: Run `hearth why {{ $labels.stack }} -n {{ $labels.namespace }}`.
          runbook_url: docs/troubleshooting.md#by-symptom
      - alert: HearthLedgerOrphaned
        expr: sum(max_over_time(hearth_orphaned_ledgers[2m])) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: A ledger has no Stack, so nothing looks after its cloud objects.
          description: Run `hearth audit`, or look for events with the reason LedgerOrphaned.
          runbook_url: docs/troubleshooting.md#ledgerorphaned
      - alert: HearthCloudFailing
        expr: |
          sum by (service) (rate(hearth_cloud_calls_total{outcome=~"server_error|no_reply|not_sent"}[10m]))
            / sum by (service) (rate(hearth_cloud_calls_total[10m])) > 0.25
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Over a quarter of the calls to OpenStack's {{ $labels.service }} service fail.
          description: The operator's log has each failure's Stack and request id.
          runbook_url: docs/troubleshooting.md#serviceunavailable
  - name: hearth.operator
    rules:
      - alert: HearthDown
        expr: absent(hearth_leader)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica of Hearth is being scraped.
          description: Run `kubectl get pods -A -l app.kubernetes.io/name=hearth`.
          runbook_url: docs/troubleshooting.md#operatornotrunning
      - alert: HearthNoActiveReplica
        expr: max by (namespace, lease) (hearth_leader) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No replica holds Lease {{ $labels.lease }}.
          description: The replicas' logs say why the Lease cannot be taken.
          runbook_url: docs/troubleshooting.md#operatornotrunning
      - alert: HearthShardUnserved
        expr: max by (shard) (hearth_shard_stacks) > 0 unless on (shard) hearth_leader
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: No operator runs for the Stacks of shard "{{ $labels.shard }}".
          description: Correct their shard label, or run an operator with that --shard.
          runbook_url: docs/troubleshooting.md#operatornotrunning
      - alert: HearthLeaseFlapping
        expr: sum by (namespace, lease) (increase(hearth_leader_terms_total[30m])) > 5
        labels:
          severity: warning
        annotations:
          summary: Lease {{ $labels.lease }} keeps being lost.
          description: The API server is slow or away, or the operator is short of CPU.
          runbook_url: docs/troubleshooting.md#the-operator-is-slow-or-keeps-standing-by
      - alert: HearthNotKeepingUp
        expr: hearth_watches_connected == 0 or hearth_longest_pass_seconds > 120
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Replica {{ $labels.instance }} does not see changes, or is slow to act on them.
          description: The API server is slow or away, or the operator is short of CPU.
          runbook_url: docs/troubleshooting.md#the-operator-is-slow-or-keeps-standing-by
