# The types of Nova and Cinder that need an admin. Nothing is public, since other tests share the cloud.
admin: true
rows:
  flavor:
    type: OS::Nova::Flavor
    at: compute /flavors/@ 2.61
    with: {ram: 64, vcpus: 1, is_public: false, extra_specs: {a: b}}
    shows: {ram: 64, extra_specs: {a: b}}
    update: {extra_specs: {c: d}}
    then: {extra_specs: {c: d}}
    replace: {ram: 128}
  kind:
    type: OS::Cinder::VolumeType
    with: {name: $unique, description: Slow, is_public: false, metadata: {a: b}}
    shows: {description: Slow, extra_specs: {a: b}}
    update: {description: Fast, metadata: {c: d}, projects: [$project]}
    then: {description: Fast, extra_specs: {c: d}}
