# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
pkg_check_modules(JSONC REQUIRED IMPORTED_TARGET json-c)

softhca_test_program(ext_probe SOURCES probe.c LIBRARIES ibverbs-ext-static softhca_common
                     PkgConfig::JSONC -Wl,--wrap=open)

add_library(ext_fake_device OBJECT fake_device.c saved_tree.c)
target_link_libraries(ext_fake_device PUBLIC ibverbs-ext-static softhca_common PkgConfig::CMOCKA
                      -Wl,--wrap=ioctl)

softhca_unit_test(ext_gid SOURCES gid.c LIBRARIES ext_fake_device)
softhca_unit_test(ext_speed SOURCES speed.c LIBRARIES ext_fake_device)
softhca_unit_test(ext_tables SOURCES tables.c LIBRARIES ibverbs-ext softhca_common)
softhca_unit_test(ext_netlink SOURCES netlink.c LIBRARIES ibverbs-ext-static)
target_include_directories(ext_netlink PRIVATE ${PROJECT_SOURCE_DIR}/libibverbs-ext)
