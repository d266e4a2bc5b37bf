# The types of Designate, Barbican and Manila that a member can make.
uses: [designate, barbican, manila]
rows:
  zone:
    type: OS::Designate::Zone
    with: {name: $unique.example., email: a@example.org, type: PRIMARY, attributes: {tier: gold}, ttl: 300}
    shows: {email: a@example.org, ttl: 300, description: "", attributes: {tier: gold}}
    update: {email: b@example.org, ttl: 60, description: Ours}
    then: {email: b@example.org, ttl: 60, description: Ours}
    unlike_heat: {serial: It is a time., version: It counts writes., status: &settling It follows its records., action: *settling}
  www:
    type: OS::Designate::RecordSet
    at: dns /zones/@zone/recordsets/@
    with: {zone: "@zone", name: www, type: A, records: [192.0.2.1]}
    shows: {records: [192.0.2.1], ttl: null}
    update: {records: [192.0.2.2], ttl: 30, description: Web}
    then: {records: [192.0.2.2], ttl: 30, description: Web}
    replace: {name: web}
    unlike_heat: {version: It counts writes.}
  mail:
    type: OS::Designate::RecordSet
    at: dns /zones/@zone/recordsets/@
    with: {zone: "@zone", name: $unique.example., type: MX, records: [10 a.example., 20 b.example.]}
    respell: {records: [20 b.example., 10 a.example.]}
    unlike_heat: {version: It counts writes.}
  unnamed:
    type: OS::Designate::RecordSet
    at: dns /zones/@zone/recordsets/@
    with: {zone: "@zone", type: AAAA, records: ["2001:DB8:0::1"]}
    unlike_heat: {version: It counts writes.}

  certificate:
    type: OS::Barbican::Secret
    with: {name: certificate, payload: "12\n", expiration: "2037-01-01T01:00:00+01:00"}
    shows: {name: certificate, expiration: "2037-01-01T00:00:00", content_types: {default: text/plain}}
    without: &apart {marker: It is read with a call of its own.}
  key:
    type: OS::Barbican::Secret
    with:
      name: key
      payload: /wA=
      payload_content_type: application/octet-stream
      payload_content_encoding: base64
      secret_type: symmetric
      algorithm: aes
      bit_length: 256
      mode: cbc
    shows: {secret_type: symmetric, algorithm: aes, bit_length: 256, mode: cbc}
    without: *apart
  password:
    type: OS::Barbican::Secret
    with: {payload: first, payload_content_type: text/plain}
    replace: {payload: second}
    without: *apart
    unlike_heat: &named {name: Heat leaves it without one.}
  bundle:
    type: OS::Barbican::GenericContainer
    with: {secrets: [{name: a, ref: "@password"}, {name: b, ref: {get_attr: [generated, secret_ref]}}]}
    replace: {name: bundle}
    unlike_heat: *named
  tls:
    type: OS::Barbican::CertificateContainer
    with: {name: tls, certificate_ref: "@certificate", private_key_ref: "@key", intermediates_ref: "@chain"}
    replace: {private_key_passphrase_ref: "@password"}
  chain:
    type: OS::Barbican::Secret
    with: {name: chain, payload: chain}
    without: *apart
  rsa:
    type: OS::Barbican::RSAContainer
    with: {name: rsa, public_key_ref: "@certificate", private_key_ref: "@key", private_key_passphrase_ref: "@chain"}
  generated:
    type: OS::Barbican::Order
    with:
      type: key
      name: generated
      algorithm: aes
      bit_length: 256
      mode: cbc
      expiration: "2037-01-01T00:00:00"
      payload_content_type: application/octet-stream
    without: &on_the_key {marker: An adopted order has it on its key.}
  pair:
    type: OS::Barbican::Order
    with: {type: asymmetric, name: pair, algorithm: rsa, bit_length: 2048, pass_phrase: open sesame}
    without: *on_the_key
    unlike_heat: {meta: Heat sends the passphrase under a name that Barbican ignores.}

  net:
    type: Net
  subnet:
    type: Subnet
    with: {network: "@net", cidr: 10.7.0.0/24}
  directory:
    type: OS::Manila::SecurityService
    with: {name: staff, type: ldap, user: manila, password: first}
    shows: {user: manila, password: first, domain: null}
    update: {name: all, description: Ours, password: second, domain: example.org, server: ldap, dns_ip: 192.0.2.53}
    then: {name: all, description: Ours, password: second, domain: example.org, server: ldap, dns_ip: 192.0.2.53}
  idle_network:
    type: OS::Manila::ShareNetwork
    with: {name: idle}
    shows: {neutron_subnet_id: null}
    update: {name: ready, description: Ours, neutron_subnet: "@subnet", security_services: ["@directory"]}
    then: {name: ready, description: Ours, neutron_subnet_id: "@subnet", neutron_net_id: "@net"}
  share_network:
    type: OS::Manila::ShareNetwork
    with: {name: busy, neutron_network: "@net", neutron_subnet: "@subnet"}
  served:
    type: OS::Manila::Share
    with: {name: served, share_protocol: CIFS, size: 1, share_type: networked, share_network: "@share_network"}
  share:
    type: OS::Manila::Share
    with:
      name: files
      share_protocol: NFS
      size: 1
      is_public: false
      metadata: {a: b}
    shows: {name: files, description: null, metadata: {a: b}}
    update:
      name: renamed
      description: Ours
      metadata: {c: d}
      access_rules: [{access_type: ip, access_to: 192.0.2.0/24, access_level: ro}]
    then: {name: renamed, description: Ours, metadata: {c: d}}
    replace: {size: 2}
    unlike_heat: {access_rules_status: Heat does not wait for the rules.}
  regranted:
    type: OS::Manila::Share
    with: {share_protocol: CIFS, size: 1, access_rules: [{access_type: user, access_to: alice, access_level: ro}]}
    update: {access_rules: [{access_type: user, access_to: alice}, {access_type: user, access_to: carol}]}
    without: {heat: Heat fails to remove a rule.}
outputs:
  text: {get_attr: [certificate, decrypted_payload]}
  password: {get_attr: [password, decrypted_payload]}
  url: {get_resource: certificate}
  status: {get_attr: [generated, status]}
  share: {get_attr: [share, status]}
untried:
  OS::Designate::Zone primaries: The lab has no name server to copy a zone from.
  OS::Manila::Share snapshot: No type makes one.
