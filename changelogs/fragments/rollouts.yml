---
breaking_changes:
  - >-
    Control planes go last and one at a time, in roles and modules too, and are never a canary. After a change fails
    on one, the others are left alone. In a module, a failure on a worker stops them too. Mend the node that failed,
    and run again.
  - >-
    A host that was ``not_attempted`` fails the run, in a role too. In a role, ``nodemend_max_failures`` counts over
    all batches of ``serial``. Raise ``nodemend_max_failures``, or put the role in a block with ``rescue``.
  - >-
    A node that is silent for ``timeout`` plus 15 seconds is given up on, and counts as a failure. On a very slow
    link, raise ``timeout``.
minor_changes:
  - >-
    The change id and the undo command are printed before the first write.
bugfixes:
  - >-
    Any inventory name works, and two names of one machine are recognised.
  - >-
    A node with no Python is no longer now and then reported as unreachable.
  - >-
    A login as root needs no sudo.
  - >-
    Every host is in the summary and the report, under ``serial`` and ``strategy: free`` too.
  - >-
    ``nodemend_result`` always has ``changed``, ``status``, ``findings`` and ``change``.
