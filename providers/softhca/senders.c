/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "senders.h"

#include <errno.h>
#include <stdlib.h>

static int allocate(struct senders *table, uint32_t buckets)
{
	*table = (struct senders){
		.buckets = calloc(buckets, sizeof(struct sender *)),
		.mask = buckets - 1,
	};
	return table->buckets ? 0 : ENOMEM;
}

int senders_init(struct senders *table)
{
	return allocate(table, 4);
}

void senders_destroy(struct senders *table)
{
	free(table->buckets);
}

static void insert(struct senders *table, struct sender *sender)
{
	struct sender **bucket = senders_bucket(table, sender->qp_num);

	sender->next = *bucket;
	*bucket = sender;
	table->count++;
}

/* Without memory the chains just get longer. */
static void grow(struct senders *table)
{
	struct senders larger;

	if (allocate(&larger, 2 * (table->mask + 1)))
		return;
	for (uint32_t i = 0; i <= table->mask; i++) {
		while (table->buckets[i]) {
			struct sender *sender = table->buckets[i];

			table->buckets[i] = sender->next;
			insert(&larger, sender);
		}
	}
	senders_destroy(table);
	*table = larger;
}

void senders_add(struct senders *table, struct sender *sender)
{
	if (table->count > table->mask / 2)
		grow(table);
	insert(table, sender);
}

void senders_remove(struct senders *table, struct sender *sender)
{
	struct sender **link = senders_bucket(table, sender->qp_num);

	while (*link != sender)
		link = &(*link)->next;
	*link = sender->next;
	table->count--;
}
