/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Several layout groups share one private ABI number, so the dynamic linker cannot tell them. */
#ifndef SOFTHCA_ABI_GUARD_H
#define SOFTHCA_ABI_GUARD_H

#include <limits.h>
#include <stdbool.h>

/* Whether the libibverbs in this process has the layout that was built for. Names its file. */
bool softhca_layout_matches(char library[PATH_MAX]);

/* The rdma-core release in a name such as libibverbs.so.1.14.44.0, or 0. */
unsigned int softhca_release_in_name(const char *path);

#endif
