---
minor_changes:
  - >-
    Nodes with Python 3.6 or 3.7, such as CentOS 7 and 8, work under every supported ansible-core, and not only under 2.16.
