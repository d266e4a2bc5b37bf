# Keystone's objects. The service is of a type that nobody uses, since other tests share the catalog.
admin: true
# A project's delete asks each service in the admin's catalog, which has every add-on that has ever run.
uses: [designate, manila, aodh, region-two]
rows:
  domain:
    type: OS::Keystone::Domain
    with: {name: $unique, description: Ours}
    shows: {name: $unique, description: Ours, enabled: true}
    update: {name: $unique-2, description: Still ours}
    then: {name: $unique-2, description: Still ours}
    without: {heat: Heat cannot delete a domain that is enabled.}
  closed:
    type: OS::Keystone::Domain
    with: {enabled: false}
    shows: {enabled: false}
  inside:
    type: OS::Keystone::Project
    with: {name: web, domain: "@domain"}
    shows: {name: web, domain_id: "@domain"}
  local:
    type: OS::Keystone::Role
    with: {name: auditor, domain: "@closed"}
    shows: {domain_id: "@closed"}
  shop:
    type: OS::Keystone::Project
    with: {name: $unique, description: Shop, tags: [a]}
    shows: {name: $unique, description: Shop, tags: [a], domain_id: default}
    update: {description: Store, tags: [b, c]}
    respell: {tags: [c, b]}
    then: {description: Store}
  below:
    type: OS::Keystone::Project
    with: {name: $unique-below, parent: "@shop"}
    shows: {parent_id: "@shop", enabled: true}
    update: {enabled: false}
    then: {enabled: false}
  role:
    type: OS::Keystone::Role
    with: {name: $unique}
    update: {name: $unique-2}
    then: {name: $unique-2}
  staff:
    type: OS::Keystone::Group
    with: {domain: Default, description: Staff, roles: [{role: "@role", project: "@shop"}]}
    shows: {description: Staff, domain_id: default}
    update: {name: $unique, roles: [{role: reader, domain: "@closed"}]}
    then: {name: $unique}
  ann:
    type: OS::Keystone::User
    with:
      name: $unique
      domain: default
      email: a@example.org
      password: First-word-1
      groups: ["@staff"]
      roles: [{role: member, project: "@shop"}, {role: "@role", domain: "@closed"}]
    shows: {name: $unique, email: a@example.org, enabled: true}
    update:
      description: Away
      enabled: false
      email: b@example.org
      password: Second-word-2
      default_project: "@shop"
      groups: []
      roles: [{role: reader, project: "@shop"}]
    then: {description: Away, enabled: false, email: b@example.org, default_project_id: "@shop"}
  for_ann:
    type: OS::Keystone::UserRoleAssignment
    at: identity /projects/@below/users/@ann/roles
    with: {user: "@ann", roles: [{role: member, project: "@below"}, {role: reader, domain: "@closed"}]}
    update: {roles: [{role: "@role", project: "@below"}]}
  for_staff:
    type: OS::Keystone::GroupRoleAssignment
    at: identity /projects/@below/groups/@staff/roles
    with: {group: "@staff", roles: [{role: member, project: "@below"}]}
    update: {roles: [{role: member, project: "@below"}, {role: "@role", domain: "@closed"}]}
  land:
    type: OS::Keystone::Region
    with: {id: $unique, description: North}
    shows: {id: $unique, description: North}
    update: {description: South, enabled: false}
    then: {description: South, enabled: false}
  town:
    type: OS::Keystone::Region
    update: {parent_region: "@land"}
    shows: {parent_region_id: null}
    then: {parent_region_id: "@land"}
  service:
    type: OS::Keystone::Service
    with: {type: $unique, enabled: false}
    shows: {type: $unique, enabled: false}
    update: {name: $unique, type: $unique-2, description: Ours}
    then: {name: $unique, type: $unique-2, description: Ours}
  endpoint:
    type: OS::Keystone::Endpoint
    with: {service: "@service", interface: internal, url: "https://one.example/v1", region: "@land", enabled: false}
    shows: {service_id: "@service", interface: internal, region_id: "@land"}
    update: {name: front, interface: admin, url: "https://two.example/v1", region: "@town"}
    then: {name: front, interface: admin, url: "https://two.example/v1", region_id: "@town"}
outputs:
  project: {get_attr: [below]}
  user: {get_attr: [ann]}
