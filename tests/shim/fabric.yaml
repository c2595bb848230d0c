# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
devices:
  - name: softhca0
    pci: "0000:e1:00.0"
  - name: softhca1
    pci: "0000:e2:00.0"
    limits: {max_pd: 1}
    ports:
      - link_layer: ethernet
        netdev: shim0
        gids:
          - {index: 0, gid: "fe80::1", type: roce-v2}
          - {index: 1, gid: 192.0.2.1, type: roce-v2}
