# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
file(GLOB rdma_cm_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/emulator/rdma_cm/*.c)
softhca_fuzz_target(rdma_cm SOURCES rdma_cm.c ${rdma_cm_sources}
                    LIBRARIES emulator_headers emulator_model softhca_common)
