# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
pkg_check_modules(JSONC REQUIRED IMPORTED_TARGET json-c)

add_library(softhca_info STATIC
  event.c gather_device.c gather_port.c info.c output.c print_details.c print_json.c
  print_table.c target.c warnings.c watch.c)
target_link_libraries(softhca_info PUBLIC softhca_cli softhca_common ibverbs-ext-static
                      PkgConfig::JSONC)
target_link_libraries(softhca PRIVATE softhca_info)
