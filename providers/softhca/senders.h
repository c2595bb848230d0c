/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The send queues that complete on a CQ, by QP number. The CQ's lock guards the table. */
#ifndef SOFTHCA_SENDERS_H
#define SOFTHCA_SENDERS_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct sender {
	struct sender *next;
	uint32_t qp_num;
	_Atomic uint32_t tail; /* the oldest slot that is not free yet */
};

struct senders {
	struct sender **buckets;
	uint32_t mask;
	uint32_t count;
};

int senders_init(struct senders *table);
void senders_destroy(struct senders *table);
void senders_add(struct senders *table, struct sender *sender);
void senders_remove(struct senders *table, struct sender *sender);

static inline struct sender **senders_bucket(const struct senders *table, uint32_t qp_num)
{
	/* Fibonacci hashing, because a CQ's QPs may be numbered at any stride. */
	return &table->buckets[(qp_num * UINT64_C(0x9e3779b97f4a7c15)) >> 40 & table->mask];
}

static inline struct sender *senders_find(const struct senders *table, uint32_t qp_num)
{
	struct sender *sender = *senders_bucket(table, qp_num);

	while (sender && sender->qp_num != qp_num)
		sender = sender->next;
	return sender;
}

#endif
