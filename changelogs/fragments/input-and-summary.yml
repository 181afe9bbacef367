---
minor_changes:
  - diagnose - ``nodemend_error_file`` (``error_file``) takes error text from a file on the controller, with no quoting.
  - diagnose - ``nodemend_pull`` (``pull``) has the runtime really pull the named images. The playbook, the role and the
    module now also read ``prove`` and ``timeout``.
  - playbooks and roles - ``nodemend_ignore`` accepts notes and warnings by their codes. They are counted and not shown,
    and do not meet ``nodemend_fail_on``. ``report.json`` marks them with ``accepted``.
  - playbooks and roles - the summary has one block for each fix, and folds most notes into one line unless you give
    ``-v``. A failed run prints it last, after the recap.
  - playbooks and roles - ``report.json`` has ``pods_start`` and ``pods_start_reason`` for each node.
  - One run tells every reason for which a node is refused, each with its entry or variable.
  - Without ``-v``, a diff shows each certificate as one line, with its subject, expiry and fingerprint.
  - A CA may be a list of files or PEM texts, and a list or a mapping may be given as YAML text.
breaking_changes:
  - playbooks and roles - the task that fails a node returns only a short message. Read ``nodemend_result`` or
    ``report.json`` in place of ``ansible_failed_result``.
bugfixes:
  - Advice no longer names a variable that the playbook ignores, or asks for a login or a CA that was given.
  - A full-width colon or comma in a name is refused with the name of that character.
  - diagnose - the playbook and the role no longer show a play or tasks about changing nodes.
  - explain_error - an image's name is whole wherever a terminal has wrapped it, and is found in prose.
  - explain_error - a failed look-up of a Service is no longer taken for a registry's, nor a sandbox that cannot be
    created for a fault of the pause image.
  - explain_error - it knows a kubelet that refuses cgroup v1, a blocked port 10250, more ways in which a request to the
    API server times out, and the last words of a certificate error.
