/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The ends of the work queues that complete on a CQ. The CQ's lock guards the table. */
#ifndef SOFTHCA_TAILS_H
#define SOFTHCA_TAILS_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* A send queue's key is its QP's number, and a receive queue's has this added. */
#define TAIL_OF_RECEIVES (UINT32_C(1) << 24)

struct tail {
	struct tail *next;
	uint32_t key;
	_Atomic uint32_t index; /* the oldest slot that is not free yet */
};

struct tails {
	struct tail **buckets;
	uint32_t mask;
	uint32_t count;
};

int tails_init(struct tails *table);
void tails_destroy(struct tails *table);
void tails_add(struct tails *table, struct tail *tail);
void tails_remove(struct tails *table, struct tail *tail);

static inline struct tail **tails_bucket(const struct tails *table, uint32_t key)
{
	/* Fibonacci hashing, because a CQ's QPs may be numbered at any stride. */
	return &table->buckets[(key * UINT64_C(0x9e3779b97f4a7c15)) >> 40 & table->mask];
}

static inline struct tail *tails_find(const struct tails *table, uint32_t key)
{
	struct tail *tail = *tails_bucket(table, key);

	while (tail && tail->key != key)
		tail = tail->next;
	return tail;
}

#endif
