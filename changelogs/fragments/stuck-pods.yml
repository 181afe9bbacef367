---
major_changes:
  - >-
    With a cluster, ``diagnose`` reads the stuck pods and their events, tries each pull on the pod's node with the pod's
    own secrets, and tells a node's fault from a pod's. ``nodemend_namespace`` and ``nodemend_workload`` narrow it.
    ``mend`` proves its remedies with those secrets.
  - >-
    ``nodemend_pull_secret`` proves a fix with a secret of the cluster, and stores it nowhere.
minor_changes:
  - >-
    With a cluster, the ``report.json`` of ``diagnose`` has ``pods``, and a stuck pod's pull has ``of_pod``.
    The finding ``pull-secret`` is new.
