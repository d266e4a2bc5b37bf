- name: default
  description: Serves no record
  attributes: {}
  ns_records:
    - {hostname: ns1.lab.example., priority: 1}
  nameservers:
    - {host: $host, port: $nameserver_port}
  targets:
    - type: fake
      masters:
        - {host: $host, port: $nameserver_port}
      options: {host: $host, port: $nameserver_port}
