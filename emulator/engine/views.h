/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* This process's ways into memory that belongs to others, each set up on first use. */
#ifndef EMULATOR_ENGINE_VIEWS_H
#define EMULATOR_ENGINE_VIEWS_H

#include "engine/tables.h"

/* Rings. The caller holds the lock of the ring's object, which keeps the ring alive. */

struct ring_view {
	uint64_t serial;
	struct softhca_ring *ring;
};

struct ring_views {
	struct ring_view send[MODEL_MAX_QPS];
	struct ring_view receive[MODEL_MAX_QPS];
	struct ring_view cq[MODEL_MAX_CQS];
	struct ring_view srq[MODEL_MAX_SRQS];
};

extern struct ring_views *ring_views __attribute__((visibility("hidden")));

int ring_views_init(void);
void ring_views_trim(void);

/* NULL if this process is short of descriptors or address space. */
RARE struct softhca_ring *ring_map(const struct ring *ring);

static inline struct softhca_ring *ring_through(struct ring_view *view, const struct ring *ring)
{
	if (view->serial != ring->serial) {
		view->ring = ring_map(ring);
		view->serial = view->ring ? ring->serial : 0;
	}
	return view->ring;
}

static inline struct softhca_ring *send_ring(const struct qp_entry *qp)
{
	return ring_through(&ring_views->send[qp - local.tables->qps], &qp->send_ring);
}

static inline struct softhca_ring *receive_ring(const struct qp_entry *qp)
{
	return ring_through(&ring_views->receive[qp - local.tables->qps],
			    &qp->responder.queue.ring);
}

static inline struct softhca_ring *cq_ring(const struct cq_entry *cq)
{
	return ring_through(&ring_views->cq[cq - local.tables->cqs], &cq->ring);
}

static inline struct softhca_ring *srq_ring(const struct srq_entry *srq)
{
	return ring_through(&ring_views->srq[srq - local.tables->srqs], &srq->queue.ring);
}

/* How many slots ahead a ring that another CPU uses is fetched. */
#define PREFETCH_DISTANCE 6

static inline void *ring_slot(struct softhca_ring *memory, const struct ring *ring, uint32_t index)
{
	return memory->slots + ((size_t)(index & ring->index_mask) << ring->log2_slot_size);
}

/* Processes. */

struct peer {
	_Atomic uint32_t id;
	_Atomic uint32_t users;
	_Atomic int memory_fd;
	_Atomic int pid; /* 0 unless process_vm_readv() and process_vm_writev() can reach it */
	uint64_t canary;
};

int peers_init(void);
void peers_trim(void);
void peers_forget(void);

/* NULL if the process is gone, or this one is short of descriptors. */
struct peer *peer_get(uint32_t process);
void peer_put(struct peer *peer);

static inline bool process_alive(uint32_t process)
{
	return load_relaxed(&ENTRY(processes, process)->id) == process;
}

/* Regions whose owner mapped them shared. */

int mappings_init(void);
void mappings_trim(void);

/* Where the region's first byte is in this process, or NULL. */
uint8_t *mapping_of(const struct key_entry *region);

#endif
