# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
softhca_fuzz_target(ext_netlink SOURCES ext_netlink.c LIBRARIES ibverbs-ext-static)
target_include_directories(fuzz-ext_netlink PRIVATE ${PROJECT_SOURCE_DIR}/libibverbs-ext)
