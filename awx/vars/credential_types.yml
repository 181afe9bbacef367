---
# AWX gives a job one credential of each type. So configure.yml creates this type `awx_login_types` times, with a number
# after the name of each but the first, and each sets its own variable, awx_nodemend_login_NUMBER.
# AWX refuses any change to the inputs of a type that has credentials.
awx_login_type:
  name: nodemend registry login
  description: A login that nodemend uses only for the registry that it names.
  inputs:
    fields:
      - id: registry
        type: string
        label: Registry
        help_text: host[:port], as in the names of its images. Docker Hub is docker.io.
      - id: username
        type: string
        label: User name
      - id: password
        type: string
        label: Password or token
        secret: true
    required: [registry, username, password]
