---
# The settings of every scenario. Molecule finds this file by itself.
prerun: false
ansible:
  cfg:
    defaults:
      callback_result_format: yaml
      forks: 10
    ssh_connection:
      pipelining: true
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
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
  # Molecule passes a scenario that has no test files. With this one it always calls pytest, which does not.
  additional_files_or_dirs:
    - ${MOLECULE_PROJECT_DIRECTORY}/molecule/conftest.py
scenario:
  create_sequence: [create, prepare]
  converge_sequence: [create, prepare, converge]
  check_sequence: [destroy, create, prepare, converge, check, destroy]
  destroy_sequence: [destroy]
  test_sequence: [destroy, create, prepare, converge, idempotence, verify, destroy]
