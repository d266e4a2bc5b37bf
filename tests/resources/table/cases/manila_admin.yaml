uses: [manila]
admin: true
rows:
  share_type:
    type: OS::Manila::ShareType
    with: {name: $unique, driver_handles_share_servers: false, is_public: false, extra_specs: {a.b: c}}
    shows: {extra_specs: {a.b: c, driver_handles_share_servers: "False", snapshot_support: "True"}}
    update: {extra_specs: {d: "1"}}
    then: {extra_specs: {d: "1", driver_handles_share_servers: "False", snapshot_support: "True"}}
    replace: {name: other-$unique, snapshot_support: false}
