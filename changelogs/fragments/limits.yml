---
breaking_changes:
  - >-
    Every input has a limit, which ``docs/reference/limits.md`` lists. Among the new ones are 5,000 mirrors, 5,000
    values in a mapping of settings, and 200 entries in ``nodemend_trusted_cas``. Split a larger request over several
    runs.
bugfixes:
  - >-
    The cost of logins, mirrors, removals, settings, CAs, ``insecure-registries`` and ufw's rules no longer grows with
    the square of their number.
  - >-
    A ``certs.d`` with thousands of folders is read, and is no longer refused with advice on imports.
  - >-
    A file that is too large or too deeply nested is refused by its limit. It is no longer called invalid, and such a
    ``hosts.toml`` or file of logins is no longer taken for one that the runtime skips.
  - >-
    containerd's imports after the first 200 are no longer left out in silence.
