---
breaking_changes:
  - >-
    The pod network's proof now needs answers from cluster DNS and from a pod on another node, as well as from the API
    server, so a node that passed may now fail or warn. Mend what the finding names, or add ``nodemend_prove=false``.
  - >-
    Where firewalld or ufw closes the kubelet's port to the control plane, ``diagnose`` warns, and the pod network's fix
    opens it to the API servers' addresses. To keep it closed, add a rule that denies it, or skip that firewall.
minor_changes:
  - >-
    A missing route to another node's pods is reported as ``pod-routes``.
  - >-
    The API server's service address is also found where kube-proxy uses nftables.
bugfixes:
  - >-
    A pod whose connections end in a proxy in its own namespace, as in Istio's ambient mode, no longer hides a firewall
    that blocks the other pods.
  - >-
    An overlay's port that a firewalld service, protocol or policy opens is no longer reported as closed, and one that
    a rich rule rejects is no longer taken for open.
