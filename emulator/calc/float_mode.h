/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * float_mode_reset() gives the thread IEEE 754's defaults (round to nearest, subnormals, no traps)
 * and returns its mode and flags for float_mode_restore(). <fenv.h> is the last resort, because it
 * would load libm into every process under the shim.
 */
#ifndef EMULATOR_CALC_FLOAT_MODE_H
#define EMULATOR_CALC_FLOAT_MODE_H

#if defined(__x86_64__)
#include <xmmintrin.h>

struct float_mode {
	unsigned int mxcsr;
};

static inline struct float_mode float_mode_reset(void)
{
	struct float_mode saved = { _mm_getcsr() };

	_mm_setcsr(_MM_MASK_MASK);
	return saved;
}

static inline void float_mode_restore(struct float_mode saved)
{
	_mm_setcsr(saved.mxcsr);
}

#elif defined(__aarch64__)
#include <stdint.h>

struct float_mode {
	uint64_t fpcr, fpsr;
};

static inline struct float_mode float_mode_reset(void)
{
	struct float_mode saved;

	__asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr\n\tmsr fpcr, xzr"
			 : "=r"(saved.fpcr), "=r"(saved.fpsr)
			 :
			 : "memory");
	return saved;
}

static inline void float_mode_restore(struct float_mode saved)
{
	__asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1"
			 :
			 : "r"(saved.fpcr), "r"(saved.fpsr)
			 : "memory");
}

#else
#include <fenv.h>

struct float_mode {
	fenv_t environment;
};

static inline struct float_mode float_mode_reset(void)
{
	struct float_mode saved;

	fegetenv(&saved.environment);
	fesetenv(FE_DFL_ENV);
	return saved;
}

static inline void float_mode_restore(struct float_mode saved)
{
	fesetenv(&saved.environment);
}
#endif

#endif
