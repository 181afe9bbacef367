---
# diagnose and mend: the stuck pods. For one namespace, bind it with a RoleBinding there.
apiVersion: v1
kind: List
items:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: nodemend-pods
    rules:
      - apiGroups: [""]
        resources: [pods, events]
        verbs: [list]
      # Only to tell a misspelt nodemend_namespace from an empty one.
      - apiGroups: [""]
        resources: [namespaces]
        verbs: [get]
      # Only for nodemend_workload.
      - apiGroups: [apps]
        resources: [deployments, replicasets, statefulsets, daemonsets]
        verbs: [list]
      - apiGroups: [batch]
        resources: [cronjobs, jobs]
        verbs: [list]

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata:
      name: nodemend-pods
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: ClusterRole
      name: nodemend-pods
    subjects:
      - kind: ServiceAccount
        namespace: nodemend
        name: nodemend
