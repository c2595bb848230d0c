/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Built with -mavx512f. */
#define KERNEL_NAME calc_kernel_avx512
#define KERNEL_VECTOR_BYTES 64
#include "calc/kernel_body.h"
