---
# The pods' own pull secrets, and nodemend_pull_secret. Put your namespace and your secrets' names here.
apiVersion: v1
kind: List
items:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata:
      name: nodemend-pull-secret
      namespace: shop
    rules:
      - apiGroups: [""]
        resources: [secrets]
        resourceNames: [regcred]
        verbs: [get]

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata:
      name: nodemend-pull-secret
      namespace: shop
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: Role
      name: nodemend-pull-secret
    subjects:
      - kind: ServiceAccount
        namespace: nodemend
        name: nodemend
