# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# What the stress tests, the CALC tests and the benchmarks share.
add_library(test_rig STATIC base.c crew.c nic.c)
target_include_directories(test_rig PUBLIC ..)
target_link_libraries(test_rig PUBLIC PkgConfig::IBVERBS Threads::Threads)
