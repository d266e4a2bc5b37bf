# Aodh's alarms. They are disabled, so that none calls its actions.
uses: [aodh]
rows:
  event:
    type: OS::Aodh::EventAlarm
    with:
      <<: &common
        description: Hot
        enabled: false
        severity: critical
        repeat_actions: false
        time_constraints: [{name: day, start: 0 8 * * *, duration: 3600, timezone: Europe/Oslo, description: Open}]
        alarm_actions: ["http://hooks.invalid/hot"]
        ok_actions: ["http://hooks.invalid/ok"]
        insufficient_data_actions: ["http://hooks.invalid/blind"]
        alarm_queues: []
        ok_queues: []
        insufficient_data_queues: []
      event_type: compute.instance.*
      query: [{field: traits.state, op: eq, value: stopped, type: string}]
    shows: {description: Hot, severity: critical, ok_actions: ["http://hooks.invalid/ok"]}
    update: {description: $long, severity: low, event_type: volume.*, ok_actions: ["http://hooks.invalid/fine"]}
    then: {description: $long, severity: low, ok_actions: ["http://hooks.invalid/fine"]}
    replace: {time_constraints: []}
  by_resource:
    type: OS::Aodh::GnocchiResourcesAlarm
    with:
      <<: &measured
        <<: *common
        aggregation_method: mean
        granularity: 300
        evaluation_periods: 2
        comparison_operator: gt
        threshold: 80
      metric: cpu
      resource_type: instance
      resource_id: one
    update: {resource_id: two, threshold: 0.5}
  by_metrics:
    type: OS::Aodh::GnocchiAggregationByMetricsAlarm
    with: {<<: *measured, metrics: [a, b]}
    update: {metrics: [c], aggregation_method: max}
  by_query:
    type: OS::Aodh::GnocchiAggregationByResourcesAlarm
    with: {<<: *measured, metric: cpu, resource_type: instance, query: '{"=":{"server_group":"web"}}'}
    update: {query: '{"=": {"server_group": "shop"}}', granularity: 60}
  prometheus:
    type: OS::Aodh::PrometheusAlarm
    with: {<<: *common, query: up, threshold: 1, comparison_operator: lt, ok_actions: ["zaqar://?queue_name=up"]}
    update: {query: sum(up), threshold: 2}
  composite:
    type: OS::Aodh::CompositeAlarm
    with:
      <<: *common
      composite_rule:
        operator: or
        rules: &rules
          - {type: gnocchi_aggregation_by_metrics_threshold, metrics: [a], aggregation_method: mean, threshold: 1.5}
          - {type: gnocchi_aggregation_by_metrics_threshold, metrics: [b], aggregation_method: max, threshold: 2.5}
    update:
      composite_rule: {operator: and, rules: *rules}
      # Heat drops each list of actions that an update leaves as it is.
      alarm_actions: &moved ["http://hooks.invalid/moved"]
      ok_actions: *moved
      insufficient_data_actions: *moved
  balancer:
    type: OS::Octavia::LoadBalancer
    with: {vip_subnet: private-subnet}
  pool:
    type: OS::Octavia::Pool
    with: {loadbalancer: "@balancer", protocol: TCP, lb_algorithm: ROUND_ROBIN}
  members:
    type: OS::Aodh::LBMemberHealthAlarm
    with: {<<: *common, pool: "@pool", stack: shop, autoscaling_group_id: web}
    update: {autoscaling_group_id: front}
    replace: {stack: store}
