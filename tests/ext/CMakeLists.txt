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

set(baseline ${PROJECT_SOURCE_DIR}/libibverbs-ext/libibverbs-ext.abi)
set(abi_options --suppressions ${PROJECT_SOURCE_DIR}/libibverbs-ext/libibverbs-ext.abignore
                --no-architecture)
find_program(ABIDIFF abidiff)
find_program(ABIDW abidw)
add_custom_target(abi-baseline
  COMMAND ${ABIDW} ${abi_options} --drop-undefined-syms --no-corpus-path --no-comp-dir-path
          --no-elf-needed --no-show-locs --short-locs --type-id-style hash --out-file ${baseline}
          $<TARGET_FILE:ibverbs-ext>
  DEPENDS ibverbs-ext VERBATIM)

add_test(NAME unit.ext_abi
  COMMAND ${ABIDIFF} ${abi_options} --no-added-syms ${baseline} $<TARGET_FILE:ibverbs-ext>)
set_tests_properties(unit.ext_abi PROPERTIES LABELS unit TIMEOUT 120)
# The baseline is of a 64-bit build, and without full debug information, which the sanitizer
# builds leave out, there are no types to compare.
if(NOT ABIDIFF OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8 OR NOT CMAKE_BUILD_TYPE MATCHES "Deb"
   OR SOFTHCA_SANITIZE)
  set_tests_properties(unit.ext_abi PROPERTIES DISABLED TRUE)
endif()
