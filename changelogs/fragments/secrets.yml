---
breaking_changes:
  - >-
    Diffs show only keys, the values that you asked for, and values that are known to be harmless. Comments and
    other values are masked, as are secrets in ``explain_error``. Read the file on the node to see the rest.
  - >-
    A value of ``-e name=value`` that Ansible cut at a space is refused. Quote it twice, as in ``-e
    'nodemend_registry="a.test b.test"'``, or use ``-e @file.yml``.
minor_changes:
  - >-
    A password that YAML read as a number gets a warning.
bugfixes:
  - >-
    No secret is kept in clear on the controller's disk.
