# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
devices:
  - name: mlx5_0
    host: left
    node_guid: 0200:5eff:fe00:00a0
    vendor_id: 0x02c9
    vendor_part_id: 4123
    fw_ver: 20.31.1014
    board_id: MT_0000000223
    pci: "0000:5e:00.0"
    numa_node: 0
    ports:
      - {speed: HDR, width: 2X, lid: 7, mtu: 2048, pkeys: [0xffff, 0x8001]}
      - {speed: FDR, width: 4X, lid: 8, state: down}
  - name: roce_bond
    host: right
    node_guid: 0200:5eff:fe00:00b0
    pci: "0000:af:00.0"
    ports:
      - link_layer: ethernet
        netdev: tbond0
        bond_mode: 802.3ad
        members:
          - {name: teth0, gbps: 100}
          - {name: teth1, gbps: 100}
          - {name: teth2, gbps: 100, state: down}
        gid_tbl_len: 8
        gids:
          - {index: 0, gid: "fe80::1", type: roce-v1}
          - {index: 3, gid: 192.0.2.1, type: roce-v2}
          - {index: 5, gid: 198.51.100.1, type: roce-v2, netdev: tbond0.100}
