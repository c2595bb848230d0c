/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "ring.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/mman.h>

static bool slots_fit(const struct ring *ring, size_t min_slot_size)
{
	uint64_t slots = (uint64_t)ring->mask + 1;

	return ring->log2_slot_size < 31 && 1U << ring->log2_slot_size >= min_slot_size &&
	       sizeof(*ring->shared) + (slots << ring->log2_slot_size) <= ring->size;
}

int softhca_ring_map(struct ring *ring, struct ibv_context *context,
		     const struct softhca_mmap_info *place, size_t min_slot_size)
{
	struct softhca_ring *shared;

	*ring = (struct ring){ 0 };
	if (!place->size)
		return 0;
	shared = mmap(NULL, place->size, PROT_READ | PROT_WRITE, MAP_SHARED, context->cmd_fd,
		      (off_t)place->offset);
	if (shared == MAP_FAILED)
		return errno;
	*ring = (struct ring){
		.shared = shared,
		.mask = shared->index_mask,
		.log2_slot_size = shared->log2_slot_size,
		.size = place->size,
	};
	if (!slots_fit(ring, min_slot_size)) {
		softhca_ring_unmap(ring);
		return EPROTO;
	}
	return 0;
}

void softhca_ring_unmap(struct ring *ring)
{
	if (ring->shared)
		munmap(ring->shared, ring->size);
	*ring = (struct ring){ 0 };
}
