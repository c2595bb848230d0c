/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Any CPU: SSE2, NEON, or whatever the compiler makes of 16-byte vectors. */
#define KERNEL_NAME calc_kernel_baseline
#define KERNEL_VECTOR_BYTES 16
#include "calc/kernel_body.h"
