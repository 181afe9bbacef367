---
# Every run with a cluster: the account, and matching hosts to Nodes.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: nodemend

  - apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: nodemend
      namespace: nodemend

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: nodemend-nodes
    rules:
      - apiGroups: [""]
        resources: [nodes]
        verbs: [get, list]

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata:
      name: nodemend-nodes
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: ClusterRole
      name: nodemend-nodes
    subjects:
      - kind: ServiceAccount
        namespace: nodemend
        name: nodemend
