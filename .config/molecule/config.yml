---
# The settings of every scenario. Molecule finds this file by itself.
prerun: false
ansible:
  cfg:
    defaults:
      callback_result_format: yaml
      forks: 10
    inventory:
      # Or a converge.yml whose `hosts` names no host would pass.
      host_pattern_mismatch: error
    ssh_connection:
      pipelining: true
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
    # These two save CPU time. See lab/shortcuts.py.
    ANSIBLE_INTERNAL_POLL_INTERVAL: "0.02"
    PYTHONPATH: ${MOLECULE_PROJECT_DIRECTORY}/lab/code_cache
    # The lab runs as root, and should leave no files of root's in the checkout.
    PYTHONDONTWRITEBYTECODE: "1"
  playbooks:
    create: ../shared/create.yml
    prepare: ../shared/prepare.yml
    destroy: ../shared/destroy.yml
driver:
  options:
    login_cmd_template: ssh -F "${MOLECULE_EPHEMERAL_DIRECTORY}/ssh_config" {instance}
verifier:
  name: testinfra
  options:
    durations: "10"
  # Molecule would pass a scenario that has no test files. This makes it call pytest, which fails.
  additional_files_or_dirs:
    - ${MOLECULE_PROJECT_DIRECTORY}/molecule/conftest.py
scenario:
  create_sequence: [create, prepare]
  converge_sequence: [create, prepare, converge]
  check_sequence: [destroy, create, prepare, converge, check, destroy]
  destroy_sequence: [destroy]
  test_sequence: [destroy, create, prepare, converge, idempotence, verify, destroy]
