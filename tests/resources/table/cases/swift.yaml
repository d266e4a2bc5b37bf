uses: [swift]
rows:
  site:
    type: OS::Swift::Container
    with:
      X-Container-Read: ".r:*,.rlistings"
      X-Container-Write: "$project:$user"
      X-Container-Meta: {Web-Index: index.html, size: 1}
      X-Account-Meta: {Team: web}
      PurgeOnDelete: true
    shows: {x-container-read: ".r:*,.rlistings", x-container-meta-web-index: index.html, x-container-meta-size: "1"}
    update: {X-Container-Read: ".r:example.org", X-Container-Meta: {size: 2}, PurgeOnDelete: false}
    then: {x-container-read: ".r:example.org", x-container-meta-size: "2"}
    unlike_heat: {id: "Heat makes it anew for any change, which its objects do not survive."}
  named:
    type: OS::Swift::Container
    with: {name: "first $unique"}
    replace: {name: "second $unique"}
  bucket:
    type: AWS::S3::Bucket
    with:
      AccessControl: PublicRead
      WebsiteConfiguration: {IndexDocument: index.html, ErrorDocument: error.html}
      Tags: [{Key: team, Value: web}]
    shows: {x-container-read: ".r:*", x-container-meta-web-error: error.html, x-container-meta-s3-tag-team: web}
    update: {Tags: [{Key: team, Value: db}]}
    then: {x-container-meta-s3-tag-team: db}
    unlike_heat:
      id: As for a container.
      x-container-write: Heat names the bucket's maker, who may write to it anyway.
  machine:
    type: OS::Heat::DeployedServer
    with: {name: old, software_config_transport: POLL_TEMP_URL}
    update: {name: new}
    without:
      adoption: It has no object of its own, and its mailbox is made anew.
      heat: Heat leaves its container behind.
  polling:
    type: OS::Nova::Server
    with:
      flavor: m1.tiny
      image: cirros
      networks: [{allocate_network: none}]
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: POLL_TEMP_URL
      deployment_swift_data: {container: plans, object: polling}
    without:
      adoption: The object that was written before is in the way until a person deletes it.
      heat: Heat leaves its container behind.
outputs:
  url: {get_attr: [site, WebsiteURL]}
  root: {get_attr: [site, RootURL]}
  host: {get_attr: [bucket, DomainName]}
  count: {get_attr: [site, ObjectCount]}
  bytes: {get_attr: [site, BytesUsed]}
  id: "@named"
