---
minor_changes:
  - >-
    Where the Python that Ansible chose or that ``ansible_python_interpreter`` names is missing, too old or incomplete,
    as on CentOS 7 and 8, nodemend finds another and uses it for its own work. A node that has none is told which
    versions were found.
  - >-
    New files and folders get the SELinux label that the policy gives their path, and no longer that of the folder
    above.
bugfixes:
  - >-
    On CentOS 7, ``systemctl`` described only the first of the units that nodemend asked about.
  - >-
    Units and environment files are read and edited as the node's version of systemd reads them. On CentOS 7 and RHEL 8,
    a comment line inside a continued ``ExecStart=`` counts as arguments, and ``.include`` is followed.
  - >-
    Drop-ins that systemd has not loaded yet are found in all of its folders, including ``service.d``.
  - >-
    Of a long log, diagnosis reads the newest lines. It read the oldest, and so could miss a recent error.
