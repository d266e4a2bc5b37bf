# For `promtool test rules`. Each check lists every alert that is firing at that time.
rule_files: [../../../charts/hearth/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy pair of replicas, a handover and a passing blocker raise nothing
    interval: 1m
    input_series:
      - {series: 'hearth_leader{lease="hearth",instance="1"}', values: 1x10 0x60}
      - {series: 'hearth_leader{lease="hearth",instance="2"}', values: 0x11 1x60}
      - {series: 'hearth_leader_terms_total{lease="hearth",instance="2"}', values: 0x11 1x60}
      - {series: 'hearth_shard_stacks{instance="1"}', values: 3x70}
      - {series: 'hearth_watches_connected{instance="1"}', values: 1x5 0 1x60}
      - {series: 'hearth_orphaned_ledgers{instance="1"}', values: 0x70}
      - {series: 'hearth_stack_stuck_since_timestamp_seconds{namespace="a",stack="web",reason="InUse"}', values: 9x5 stale}
      - {series: 'hearth_stack_delete_age_seconds{namespace="a",stack="web"}', values: 0+60x20 stale}
      - {series: 'hearth_cloud_calls_total{service="compute",outcome="ok"}', values: 0+10x70}
      - {series: 'hearth_cloud_calls_total{service="compute",outcome="not_found"}', values: 0+90x70}
      - {series: 'hearth_cloud_calls_total{service="compute",outcome="server_error"}', values: 0+5x70}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[70m])', eval_time: 70m, exp_samples: []}

  - name: troubled Stacks, across a take-over
    interval: 1m
    input_series:
      - {series: 'hearth_leader{lease="hearth"}', values: 1x70}
      - series: hearth_stack_stuck_since_timestamp_seconds{namespace="a",stack="web",reason="InUse",instance="1"}
        values: 9x5 stale
      - series: hearth_stack_stuck_since_timestamp_seconds{namespace="a",stack="web",reason="InUse",instance="2"}
        values: _x7 9x63
      - {series: 'hearth_stack_delete_age_seconds{namespace="a",stack="web"}', values: 0+60x70}
      - {series: hearth_orphaned_ledgers, values: 1x70}
      - {series: 'hearth_cloud_calls_total{service="compute",outcome="ok"}', values: 0+10x70}
      - {series: 'hearth_cloud_calls_total{service="compute",outcome="no_reply"}', values: 0+10x70}
    alert_rule_test:
      - {alertname: HearthStackStuck, eval_time: 9m, exp_alerts: []}
      - alertname: HearthStackStuck
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, stack: web, reason: InUse}
            exp_annotations:
              summary: Stack a/web is stuck with InUse.
              description: Run `hearth why web -n a`.
              runbook_url: docs/troubleshooting.md#inuse
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 55m
        exp_samples:
          - {labels: '{alertname="HearthStackStuck"}', value: 1}
          - {labels: '{alertname="HearthCloudFailing"}', value: 1}
      - expr: *firing
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="HearthStackStuck"}', value: 1}
          - {labels: '{alertname="HearthCloudFailing"}', value: 1}
          - {labels: '{alertname="HearthDeletePending"}', value: 1}
          - {labels: '{alertname="HearthLedgerOrphaned"}', value: 1}

  - name: troubled replicas, which then go away
    interval: 1m
    input_series:
      - {series: 'hearth_leader{lease="hearth-a",shard="a"}', values: 0x20 stale}
      - {series: 'hearth_leader_terms_total{lease="hearth-a",shard="a"}', values: 0+1x20 stale}
      - {series: 'hearth_shard_stacks{shard="a"}', values: 1x20 stale}
      - {series: 'hearth_shard_stacks{shard="typo"}', values: 1x20 stale}
      - {series: 'hearth_watches_connected{instance="1"}', values: 0x20 stale}
      - {series: 'hearth_longest_pass_seconds{instance="2"}', values: 200x20 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="HearthNoActiveReplica"}', value: 1}
          - {labels: '{alertname="HearthShardUnserved"}', value: 1}
          - {labels: '{alertname="HearthLeaseFlapping"}', value: 1}
          - {labels: '{alertname="HearthNotKeepingUp"}', value: 2}
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="HearthDown"}', value: 1}
