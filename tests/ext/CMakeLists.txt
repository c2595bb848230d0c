# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
pkg_check_modules(JSONC REQUIRED IMPORTED_TARGET json-c)

softhca_test_program(ext_probe SOURCES probe.c LIBRARIES ibverbs-ext-static softhca_common
                     PkgConfig::JSONC -Wl,--wrap=open)
