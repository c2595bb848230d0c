# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# A training node: eight 400 Gb/s InfiniBand adapters, one for each GPU, on two NUMA nodes.
#   softhca run -f examples/gpu-node.yaml softhca info
version: 1
devices:
  - &adapter
    name: softhca0
    pci: "0000:18:00.0"
    numa_node: 0
    pcie: {speed: 32, width: 16}
    ports:
      - {link_layer: infiniband, speed: NDR, width: 4X}
  - {<<: *adapter, name: softhca1, pci: "0000:40:00.0"}
  - {<<: *adapter, name: softhca2, pci: "0000:4f:00.0"}
  - {<<: *adapter, name: softhca3, pci: "0000:5e:00.0"}
  - {<<: *adapter, name: softhca4, pci: "0000:9a:00.0", numa_node: 1}
  - {<<: *adapter, name: softhca5, pci: "0000:c0:00.0", numa_node: 1}
  - {<<: *adapter, name: softhca6, pci: "0000:ce:00.0", numa_node: 1}
  - {<<: *adapter, name: softhca7, pci: "0000:dc:00.0", numa_node: 1}
