# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# A RoCE port on a bond of three 100 Gb/s links. As on real hosts its sysfs rate says 100 Gb/s,
# and only the effective speed says 300.
#   softhca run -f examples/roce-bond.yaml softhca info
# Inside a run, 'softhca set softhca0/1 member.eth2=down' takes a member away.
version: 1
devices:
  - name: softhca0
    ports:
      - link_layer: ethernet
        netdev: bond0
        bond_mode: 802.3ad
        members:
          - {name: eth0, gbps: 100}
          - {name: eth1, gbps: 100}
          - {name: eth2, gbps: 100}
