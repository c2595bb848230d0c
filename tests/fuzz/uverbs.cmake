# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
softhca_fuzz_target(uverbs SOURCES uverbs.c hosted.c LIBRARIES emulator_supervisor)
