---
bugfixes:
  - >-
    A TOML file that goes back to an array of tables after another table is refused with its name, and no longer ends
    in ``internal-error``.
