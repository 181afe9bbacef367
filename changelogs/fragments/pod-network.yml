---
breaking_changes:
  - >-
    The firewalld and ufw fixes no longer open the whole host to pods. Pods get forwarding, the API server, the
    kubelet, DNS, ICMP, and what is open to every other host, and your own deny rules hold. Name other ports in
    ``nodemend_pod_host_ports``. With IPVS, give ``nodemend_service_cidr`` on workers. A node that was opened wide
    stays so until you roll that change back and run again.
  - >-
    A firewall that is open to only a part of the pod range is a fault, and the fix widens it. To leave it as it is,
    add its name to ``nodemend_pod_network_skip``.
  - >-
    Changes to one firewall must be rolled back newest first. Roll back the changes that the refusal names.
  - >-
    firewalld before 0.7 with the nftables back end is reported, and not opened. Use its iptables back end, or a
    newer firewalld.
minor_changes:
  - >-
    The pod network has the new setting ``pod_host_ports``, as an option, a variable and a survey question.
