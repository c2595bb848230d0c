/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The AVX-512 kernel's source at its vector size, in instructions that any CPU has. */
#include "calc/kernels.h"

calc_kernel portable_kernel_64;

#define KERNEL_NAME portable_kernel_64
#define KERNEL_VECTOR_BYTES 64
#include "calc/kernel_body.h"
