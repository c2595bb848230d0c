# The fabric that the programs in this folder expect. support.h names its addresses.
devices:
  - node_guid: 0200:5eff:fe00:0a00
    ports:
      - {speed: EDR, width: 4X, lid: 10, mtu: 4096, pkeys: [0xffff, 0x8001],
         gids: [{index: 0, gid: "fe80::a0", type: ib}]}
  - node_guid: 0200:5eff:fe00:0a10
    ports:
      - {speed: FDR, width: 4X, lid: 11, mtu: 2048, pkeys: [0xffff],
         gids: [{index: 0, gid: "fe80::a1", type: ib}]}
  - ports:
      - link_layer: ethernet
        netdev: cmtest0
        gbps: 200
        mtu: 4096
        gids:
          - {index: 0, gid: 198.51.100.1, type: roce-v1}
          - {index: 1, gid: 198.51.100.1, type: roce-v2}
          - {index: 2, gid: "2001:db8::1", type: roce-v2}
  - ports:
      - link_layer: ethernet
        netdev: cmtest1
        gbps: 25
        mtu: 1024
        gids:
          - {index: 4, gid: "2001:db8::2", type: roce-v2}
          - {index: 5, gid: 198.51.100.2, type: roce-v2}
          - {index: 6, gid: 198.51.100.3, type: roce-v1}
