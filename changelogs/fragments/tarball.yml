---
minor_changes:
  - >-
    ``make dist REPOSITORY=URL`` builds a tarball that Galaxy accepts.
  - >-
    node_info - each runtime has ``registry_entries``, its registries as data and without secrets, in the form of the
    option ``registries``.
  - >-
    ``ansible-doc -t role`` gives the type, the choices and the default of each variable.
breaking_changes:
  - >-
    An installed collection no longer has ``awx/configure.yml``. Run it from a checkout.
security_fixes:
  - >-
    A role that was included with ``tasks_from: main.yml`` was validated by Ansible, whose error about an undefined
    variable could show a password beside it.
