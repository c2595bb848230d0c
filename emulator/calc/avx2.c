/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Built with -mavx2. */
#define KERNEL_NAME calc_kernel_avx2
#define KERNEL_VECTOR_BYTES 32
#include "calc/kernel_body.h"
