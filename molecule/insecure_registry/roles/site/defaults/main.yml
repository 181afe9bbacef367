---
# An operator's own role may hold the wanted state in its defaults.
nodemend_registries:
  - name: registry.test:5000
    transport: http
