---
minor_changes:
  - >-
    diagnose - ``nodemend_upgrade_to`` (``upgrade_to``), as in ``containerd=2.1,kubelet=1.35``, gives each node a
    verdict on that upgrade: ``ready``, ``will_break`` or ``not_judged``. It is in the summary, and in ``upgrade`` in
    report.json and in the module's result. What will stop working is an ``upgrade`` error, with a remedy that
    ``mend`` applies beforehand.
  - >-
    apply - the part ``for_version`` of ``nodemend_repairs`` edits containerd's files so that a later version reads
    them as the running one does.
