---
breaking_changes:
  - >-
    On every layout, a refresh of the host's trust store is refused if it would drop a CA that was added by hand, or
    start to trust one that someone left there without a refresh. Save the first in the layout's directory and move
    the second away, or add ``allow_disruption``.
bugfixes:
  - >-
    A failed change, a recovery and a rollback bring the host's generated CA bundles back.
