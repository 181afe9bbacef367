---
minor_changes:
  - >-
    In AWX, advice names the template to launch and its questions, in place of a shell command. That includes ``fix``
    in ``nodemend_summary``. Run ``awx/configure.yml`` again, so that the templates have those questions.
  - >-
    AWX's surveys ask for every variable that advice names, and for ``nodemend_hosts``, which AWX used to drop. Forks,
    verbosity and credentials can be chosen at launch, and the templates have 25 forks (``awx_forks``). The new
    template *Apply other settings* asks for wanted state.
  - >-
    A registry login can be an AWX credential, which serves only the registry that it names. Creating its types takes
    a system administrator; others set ``awx_login_types`` to 0.
bugfixes:
  - >-
    ``awx/configure.yml`` no longer fails on the workflow's approval step, and changes nothing the second time.
  - >-
    AWX shows the whole summary. It used to cut it at 1,024 characters.
