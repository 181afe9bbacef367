---
# nodemend_drain: cordoning a Node, and evicting its pods.
apiVersion: v1
kind: List
items:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: nodemend-drain
    rules:
      - apiGroups: [""]
        resources: [nodes]
        verbs: [patch]
      - apiGroups: [""]
        resources: [pods]
        verbs: [list]
      - apiGroups: [""]
        resources: [pods/eviction]
        verbs: [create]

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata:
      name: nodemend-drain
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: ClusterRole
      name: nodemend-drain
    subjects:
      - kind: ServiceAccount
        namespace: nodemend
        name: nodemend
