---
# Every scenario's settings. `python -m lab test` starts the lab, and passes this file to Molecule.
prerun: false
ansible:
  cfg:
    defaults:
      callback_result_format: yaml
  executor:
    args:
      ansible_playbook:
        - --inventory=/run/nodemend-lab/slot${NODEMEND_LAB_SLOT:-0}/inventory.json
  playbooks:
    create: ../shared/create.yml
    prepare: ../shared/prepare.yml
    destroy: ../shared/destroy.yml
verifier:
  name: testinfra
scenario:
  test_sequence:
    - create
    - prepare
    - converge
    - idempotence
    - verify
    - destroy
