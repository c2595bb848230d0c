# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

# Linking this lets a target name the emulator's headers by folder, as in "model/model.h". The
# emulator takes constants from libibverbs' header, and never links the library.
add_library(emulator_headers INTERFACE)
target_include_directories(emulator_headers INTERFACE .)
target_include_directories(emulator_headers SYSTEM INTERFACE ${IBVERBS_INCLUDE_DIRS})

add_subdirectory(control)
add_subdirectory(model)
add_subdirectory(calc)
add_subdirectory(engine)
add_subdirectory(shim)

# The kernel interfaces add their sources to the supervisor's library.
add_subdirectory(supervisor)
add_subdirectory(uverbs)
add_subdirectory(sysfs)
add_subdirectory(nldev)
add_subdirectory(rdma_cm)
