---
- name: Allow plain HTTP by hand
  hosts: all
  gather_facts: false
  tasks:
    - name: Write hosts.toml
      ansible.builtin.copy:
        src: files/hosts.toml
        dest: /etc/containerd/certs.d/registry.test:5000/
        mode: "0644"
