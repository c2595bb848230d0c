/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "lock.h"

#include <errno.h>
#include <sched.h>
#include <time.h>

enum {
	SPINS = 64,
	YIELDS = 256, /* then sleep, so that a holder of lower priority gets to run */
	SLEEP_NS = 50000,
};

static void relax_cpu(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

void softhca_back_off(unsigned int attempts)
{
	int saved_errno = errno;

	if (attempts < SPINS)
		relax_cpu();
	else if (attempts < SPINS + YIELDS)
		sched_yield();
	else
		nanosleep(&(struct timespec){ .tv_nsec = SLEEP_NS }, NULL);
	errno = saved_errno;
}
