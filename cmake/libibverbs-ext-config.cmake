# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# find_package(libibverbs-ext) gives the targets libibverbs-ext::ibverbs-ext and
# libibverbs-ext::ibverbs-ext-static. Both bring libibverbs with them.
include(CMakeFindDependencyMacro)
find_dependency(PkgConfig)
find_dependency(Threads)

# rdma-core and libnl have no CMake packages.
pkg_check_modules(IBVERBS QUIET IMPORTED_TARGET libibverbs)
pkg_check_modules(LIBNL QUIET IMPORTED_TARGET libnl-3.0)
if(NOT IBVERBS_FOUND OR NOT LIBNL_FOUND)
  set(libibverbs-ext_FOUND FALSE)
  set(libibverbs-ext_NOT_FOUND_MESSAGE "pkg-config must find libibverbs and libnl-3.0")
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/libibverbs-ext-targets.cmake)
