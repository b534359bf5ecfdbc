---
# Put the collection's tarball beside this file, as failsafe-kafka.tar.gz, and run: ansible-builder build
version: 3
images:
  base_image:
    name: quay.io/ansible/awx-ee:24.6.1
dependencies:
  # The image's plain python3 is too old for the collection, so Ansible must be in this one.
  python_interpreter:
    package_system: python3.11
    python_path: /usr/bin/python3.11
  ansible_core:
    package_pip: ansible-core>=2.15,<2.19
  ansible_runner:
    package_pip: ansible-runner
  galaxy:
    collections:
      - name: collections/failsafe-kafka.tar.gz
        type: file
additional_build_files:
  - src: failsafe-kafka.tar.gz
    dest: collections
