/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "tails.h"

#include <errno.h>
#include <stdlib.h>

static int allocate(struct tails *table, uint32_t buckets)
{
	*table = (struct tails){
		.buckets = calloc(buckets, sizeof(struct tail *)),
		.mask = buckets - 1,
	};
	return table->buckets ? 0 : ENOMEM;
}

int tails_init(struct tails *table)
{
	return allocate(table, 4);
}

void tails_destroy(struct tails *table)
{
	free(table->buckets);
}

static void insert(struct tails *table, struct tail *tail)
{
	struct tail **bucket = tails_bucket(table, tail->key);

	tail->next = *bucket;
	*bucket = tail;
	table->count++;
}

/* Without memory the chains just get longer. */
static void grow(struct tails *table)
{
	struct tails larger;

	if (allocate(&larger, 2 * (table->mask + 1)))
		return;
	for (uint32_t i = 0; i <= table->mask; i++) {
		while (table->buckets[i]) {
			struct tail *tail = table->buckets[i];

			table->buckets[i] = tail->next;
			insert(&larger, tail);
		}
	}
	tails_destroy(table);
	*table = larger;
}

void tails_add(struct tails *table, struct tail *tail)
{
	if (table->count > table->mask / 2)
		grow(table);
	insert(table, tail);
}

void tails_remove(struct tails *table, struct tail *tail)
{
	struct tail **link = tails_bucket(table, tail->key);

	while (*link != tail)
		link = &(*link)->next;
	*link = tail->next;
	table->count--;
}
