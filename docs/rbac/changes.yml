---
# A run that changes nodes: seeing that a kubelet has reported since, and taking turns on the control planes.
apiVersion: v1
kind: List
items:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata:
      name: nodemend-heartbeats
      namespace: kube-node-lease
    rules:
      - apiGroups: [coordination.k8s.io]
        resources: [leases]
        verbs: [get]

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata:
      name: nodemend-heartbeats
      namespace: kube-node-lease
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: Role
      name: nodemend-heartbeats
    subjects:
      - kind: ServiceAccount
        namespace: nodemend
        name: nodemend

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata:
      name: nodemend-turns
      namespace: kube-system
    rules:
      - apiGroups: [coordination.k8s.io]
        resources: [leases]
        resourceNames: [nodemend-control-plane]
        verbs: [get, update]
      # Only until the Lease exists. RBAC cannot limit `create` to one name.
      - apiGroups: [coordination.k8s.io]
        resources: [leases]
        verbs: [create]

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata:
      name: nodemend-turns
      namespace: kube-system
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: Role
      name: nodemend-turns
    subjects:
      - kind: ServiceAccount
        namespace: nodemend
        name: nodemend
