# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Picks the layout group of the libibverbs that pkg-config found. Sets SOFTHCA_LAYOUT_DEFINITIONS
# and SOFTHCA_PRIVATE_ABI, or SOFTHCA_LAYOUT_PROBLEM if no provider can be built.
include(CheckCSourceCompiles)

# Each group's first rdma-core release, and the number in its private symbols.
set(layout_groups 44 45 49 57 59 62 64 65)
set(layout_abis 34 34 34 57 59 59 64 65)
set(newest_release 65)

function(softhca_select_layout)
  string(REGEX REPLACE "^1\\.[0-9]+\\.([0-9]+).*" "\\1" release "${IBVERBS_VERSION}")
  list(GET layout_groups 0 oldest_release)
  if(NOT release MATCHES "^[0-9]+$" OR release LESS oldest_release OR release GREATER newest_release)
    set(SOFTHCA_LAYOUT_PROBLEM "libibverbs ${IBVERBS_VERSION} is not from rdma-core \
${oldest_release} to ${newest_release}, whose private layouts softhca knows" PARENT_SCOPE)
    return()
  endif()

  set(last ${newest_release})
  foreach(group group_abi IN ZIP_LISTS layout_groups layout_abis)
    if(group GREATER release)
      math(EXPR last "${group} - 1")
      break()
    endif()
    set(first ${group})
    set(abi ${group_abi})
  endforeach()

  set(definitions SOFTHCA_LAYOUT=${first} SOFTHCA_LAYOUT_LAST=${last} SOFTHCA_PRIVATE_ABI=${abi})
  list(TRANSFORM definitions PREPEND -D OUTPUT_VARIABLE CMAKE_REQUIRED_DEFINITIONS)
  set(CMAKE_REQUIRED_LIBRARIES PkgConfig::IBVERBS)
  check_c_source_compiles("#include \"${CMAKE_CURRENT_FUNCTION_LIST_DIR}/private.h\"
                           int main(void) { verbs_register_driver(0); return 0; }"
                          IBVERBS_${release}_HAS_LAYOUT_${first})
  if(NOT IBVERBS_${release}_HAS_LAYOUT_${first})
    set(SOFTHCA_LAYOUT_PROBLEM "libibverbs ${IBVERBS_VERSION} does not have the private layout \
of rdma-core ${release}" PARENT_SCOPE)
    return()
  endif()
  set(SOFTHCA_LAYOUT_DEFINITIONS ${definitions} PARENT_SCOPE)
  set(SOFTHCA_PRIVATE_ABI ${abi} PARENT_SCOPE)
endfunction()

softhca_select_layout()
