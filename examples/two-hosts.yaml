# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Two hosts with one RoCE adapter each. A program run with --host sees only its own.
#   softhca run -f examples/two-hosts.yaml -n lab --host node1 -- rping -s -a 198.51.100.1 -C 3
#   softhca run -n lab --host node2 -- rping -c -a 198.51.100.1 -C 3 -v
version: 1
devices:
  - name: softhca0
    host: node1
    ports:
      - link_layer: ethernet
        netdev: roce0
        gbps: 200
        gids:
          - {index: 0, gid: "fe80::1", type: roce-v1}
          - {index: 1, gid: "fe80::1", type: roce-v2}
          - {index: 2, gid: 198.51.100.1, type: roce-v1}
          - {index: 3, gid: 198.51.100.1, type: roce-v2}
  - name: softhca1
    host: node2
    ports:
      - link_layer: ethernet
        netdev: roce1
        gbps: 200
        gids:
          - {index: 0, gid: "fe80::2", type: roce-v1}
          - {index: 1, gid: "fe80::2", type: roce-v2}
          - {index: 2, gid: 198.51.100.2, type: roce-v1}
          - {index: 3, gid: 198.51.100.2, type: roce-v2}
