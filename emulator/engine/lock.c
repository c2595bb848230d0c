/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "engine/lock.h"

#include "engine/views.h"

#include <sched.h>

/* Spins outlast a small copy; yields let a preempted holder finish. */
#define SPINS 256
#define YIELDS 16

static bool try_once(struct lock *lock)
{
	uint32_t nobody = 0;

	if (!local.is_supervisor && atomic_load_explicit(&lock->wanted, memory_order_relaxed))
		return false;
	return !atomic_load_explicit(&lock->owner, memory_order_relaxed) &&
	       atomic_compare_exchange_strong(&lock->owner, &nobody, local.self);
}

/* Queues are recovered when their holder dies. Other locks guard nothing that needs repair. */
static void free_if_abandoned(struct lock *lock)
{
	uint32_t owner = atomic_load(&lock->owner);

	if (owner && !process_alive(owner))
		atomic_compare_exchange_strong(&lock->owner, &owner, 0);
}

bool lock_contend(struct lock *lock)
{
	unsigned int tries = SPINS + (local.is_supervisor ? 0 : YIELDS);
	bool taken = false;

	if (local.is_supervisor) {
		atomic_store(&lock->wanted, true);
		free_if_abandoned(lock);
	}
	for (unsigned int i = 0; i < tries; i++) {
		taken = try_once(lock);
		if (taken)
			break;
		if (i < SPINS)
			cpu_relax();
		else
			sched_yield();
	}
	if (taken && local.is_supervisor)
		atomic_store(&lock->wanted, false);
	return taken;
}
