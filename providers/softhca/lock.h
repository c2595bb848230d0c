/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A spin lock for short sections, on machines that may have more threads than cores. */
#ifndef SOFTHCA_LOCK_H
#define SOFTHCA_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Waits a little, and the more politely the more attempts have failed. */
void softhca_back_off(unsigned int attempts);

/* A holder may have stored any value but 0, and it stays there. */
static inline bool softhca_try_lock(_Atomic uint32_t *word)
{
	uint32_t unlocked = 0;

	return atomic_compare_exchange_strong_explicit(word, &unlocked, 1, memory_order_acquire,
						       memory_order_relaxed);
}

static inline void softhca_release(_Atomic uint32_t *word)
{
	atomic_store_explicit(word, 0, memory_order_release);
}

struct softhca_lock {
	_Atomic uint32_t word;
	bool single_threaded; /* the program has promised so */
};

static inline void softhca_lock(struct softhca_lock *lock)
{
	if (lock->single_threaded)
		return;
	for (unsigned int attempts = 0; !softhca_try_lock(&lock->word); attempts++)
		softhca_back_off(attempts);
}

static inline void softhca_unlock(struct softhca_lock *lock)
{
	softhca_release(&lock->word);
}

#endif
