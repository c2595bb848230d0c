# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
softhca_fuzz_target(supervisor SOURCES supervisor.c hosted.c LIBRARIES emulator_supervisor)
