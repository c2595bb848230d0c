# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Two HDR InfiniBand adapters on one switch.
#   softhca run -f examples/ib-pair.yaml ibstat
version: 1
devices:
  - name: softhca0
    ports:
      - {link_layer: infiniband, speed: HDR, width: 4X, lid: 1}
  - name: softhca1
    ports:
      - {link_layer: infiniband, speed: HDR, width: 4X, lid: 2}
