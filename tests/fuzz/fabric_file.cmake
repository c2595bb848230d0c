# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
softhca_fuzz_target(fabric_file SOURCES fabric_file.c LIBRARIES softhca_fabric_file)
