# A team's project, with its people and limits. The Stack needs an admin's credentials.
heat_template_version: 2021-04-16

parameters:
  team: {type: string, default: shop}

resources:
  project:
    type: OS::Keystone::Project
    properties:
      name: {get_param: team}

  members:
    type: OS::Keystone::Group
    properties:
      name: {list_join: ["-", [{get_param: team}, members]]}
      roles:
        - {role: member, project: {get_resource: project}}

  password:
    type: OS::Heat::RandomString

  robot:
    type: OS::Keystone::User
    properties:
      name: {list_join: ["-", [{get_param: team}, robot]]}
      password: {get_attr: [password, value]}
      groups: [{get_resource: members}]

  compute_limits:
    type: OS::Nova::Quota
    properties: {project: {get_resource: project}, instances: 20, cores: 80}

  storage_limits:
    type: OS::Cinder::Quota
    properties: {project: {get_resource: project}, gigabytes: 2000}

outputs:
  project_id:
    value: {get_resource: project}
  robot_password:
    value: {get_attr: [password, value]}
