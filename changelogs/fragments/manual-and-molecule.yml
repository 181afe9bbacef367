---
minor_changes:
  - >-
    After ``make images``, plain ``molecule test``, ``converge``, ``login``, ``verify`` and ``destroy`` work from
    the repository's root, with ``-s NAME`` or with the ``default`` scenario.
  - >-
    Each role lists its variables in ``defaults/main.yml``.
  - >-
    The manual has moved to ``docs/guides``, ``docs/reference`` and ``docs/contributing``. It has a guide for
    getting started and a table of every finding code, and its examples are run against real nodes.
