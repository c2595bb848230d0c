# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
softhca_fuzz_target(ext_sysfs SOURCES ext_sysfs.c ../ext/saved_tree.c LIBRARIES softhca_info)
