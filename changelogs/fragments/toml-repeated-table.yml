---
bugfixes:
  - >-
    A TOML file that goes back to an array of tables after another table is read, and no longer ends in
    ``internal-error``.
