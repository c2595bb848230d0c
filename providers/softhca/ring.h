/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* This process's mapping of a queue that it shares with the device. */
#ifndef SOFTHCA_RING_H
#define SOFTHCA_RING_H

#include "context.h"

#include <softhca/rings.h>

struct ring {
	struct softhca_ring *shared; /* NULL for a queue that the object lacks */
	uint32_t mask;
	uint32_t log2_slot_size;
	size_t size;
};

/* Succeeds with no mapping if the place has size 0. EPROTO if the slots are too small. */
int softhca_ring_map(struct ring *ring, struct ibv_context *context,
		     const struct softhca_mmap_info *place, size_t min_slot_size);
void softhca_ring_unmap(struct ring *ring);

static inline void *ring_slot(const struct ring *ring, uint32_t index)
{
	return ring->shared->slots + ((size_t)(index & ring->mask) << ring->log2_slot_size);
}

/* The emulator holds a queue to the size that it reported. Soft-RoCE reports less than it has. */
static inline uint32_t queue_capacity(struct ibv_context *context, const struct ring *ring,
				      uint32_t max_wr)
{
	return to_context(context)->extension && max_wr < ring->mask ? max_wr : ring->mask;
}

/* Returns the sum of the lengths. */
static inline uint64_t copy_sges(struct softhca_sge *to, const struct ibv_sge *from, size_t count)
{
	uint64_t length = 0;

	for (size_t i = 0; i < count; i++) {
		to[i] = (struct softhca_sge){ from[i].addr, from[i].length, from[i].lkey };
		length += from[i].length;
	}
	return length;
}

static inline void set_dma(struct softhca_dma *dma, uint32_t length, uint32_t num_sge)
{
	*dma = (struct softhca_dma){ .length = length, .resid = length, .num_sge = num_sge };
}

#endif
