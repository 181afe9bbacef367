---
major_changes:
  - >-
    With ``nodemend_kubeconfig`` or ``nodemend_cluster=true``, playbooks and roles match hosts to Nodes, refuse the
    wrong cluster, wait for each Node to be Ready, and take a Lease for each control plane. This needs the
    ``kubernetes`` library on the controller. ``nodemend_context`` names a context.
  - >-
    ``nodemend_drain=true`` drains a node whose change would stop its pods, and uncordons it afterwards.
minor_changes:
  - >-
    With a cluster, ``report.json`` has ``clusters``, and each node has ``kubernetes_name``.
  - >-
    The execution environment has the ``kubernetes`` library. To use a cluster in AWX, build it again and run
    ``awx/configure.yml`` again.
