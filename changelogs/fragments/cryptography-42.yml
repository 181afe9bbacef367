---
breaking_changes:
  - >-
    Reading a certificate now takes version 42 or later of the Python library ``cryptography`` on
    the controller. With an older one, a run that needs it is refused with ``missing-library``.
    To upgrade, run ``pip install 'cryptography>=42'`` where Ansible is installed, or build your
    execution environment again. Nodes need nothing.
  - >-
    A certificate or key that is saved as UTF-16 is now refused. Save it as UTF-8.
  - >-
    A certificate or key that has the characters ``\n`` or ``\r`` in place of line breaks is now
    refused. Give the path of the file, or the text with real line breaks.
  - >-
    A ``TRUSTED CERTIFICATE`` block in a CA or a client certificate is now refused. Convert it with
    ``openssl x509 -in FILE``.
  - >-
    Diagnose no longer looks at certificates in these three forms in a node's own files, for
    example to warn that they expire.
minor_changes:
  - >-
    Options and variables that are true or false also take ``t`` and ``f``, as Ansible's own do.
  - >-
    explain_error filter - ``registry.hub.docker.com`` is reported as ``docker.io``, as the other
    names of Docker Hub are.
