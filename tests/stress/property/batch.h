/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A batch of work requests on one connection, and what must come of it, as plain data. */
#ifndef PROPERTY_BATCH_H
#define PROPERTY_BATCH_H

#include "rig/base.h"

#include <infiniband/verbs.h>

#define MAX_REQUESTS 32
#define MAX_PIECES 4
#define MAX_INLINE 64

/* Each end has an arena: a guard, the region that every key covers, and another guard. */
#define GUARD_SIZE 4096
#define REGION_SIZE (512 * KIB)
#define REGION_END (GUARD_SIZE + REGION_SIZE)
#define ARENA_SIZE (REGION_END + GUARD_SIZE)

enum key {
	KEY_GOOD,
	KEY_LOCAL_READ_ONLY,
	KEY_OTHER_PD,
	KEY_DEREGISTERED,
	KEY_COUNT
};

struct piece {
	uint32_t offset; /* in the arena */
	uint32_t length;
	enum key key;
};

struct list {
	unsigned int count;
	struct piece pieces[MAX_PIECES];
};

struct request {
	enum ibv_wr_opcode opcode;
	unsigned int flags;
	struct list local; /* inline data has only lengths: it is the pattern of value */
	struct piece remote;
	uint64_t value; /* to add, to swap in, or the immediate data */
	uint64_t compare;
	bool ends_chain;
};

struct batch {
	bool reliable;
	unsigned int request_count, receive_count;
	struct request requests[MAX_REQUESTS];
	struct list receives[MAX_REQUESTS];
};

enum role {
	REQUESTER,
	RESPONDER
};

struct outcome {
	/* wr_id is the index in the batch. */
	struct ibv_wc completions[MAX_REQUESTS];
	unsigned int completion_count;
	bool qp_failed;
	/* Where a request that failed may have left some of its bytes. */
	struct piece undefined[MAX_REQUESTS * MAX_PIECES];
	unsigned int undefined_count;
};

struct prediction {
	struct outcome of[2]; /* by role */
	/* Something failed. Both QPs go to the error state, flushing the rest, and start afresh. */
	bool needs_reset;
};

static inline bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static inline bool is_send(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
}

static inline bool fetches(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_READ || is_atomic(opcode);
}

static inline bool takes_receive(enum ibv_wr_opcode opcode)
{
	return is_send(opcode) || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static inline uint32_t list_length(const struct list *list)
{
	uint32_t length = 0;

	for (unsigned int i = 0; i < list->count; i++)
		length += list->pieces[i].length;
	return length;
}

/* The stock Soft-RoCE provider refuses to post a misaligned atomic. */
extern bool keep_atomics_aligned;

/* One batch in three has a mistake in it. The arena lets some compare-and-swaps succeed. */
void generate_batch(struct batch *batch, bool reliable, const uint8_t *responder_arena,
		    uint64_t *random);

/* Does to the two arenas, given by role, what the InfiniBand specification says the batch does. */
void predict(const struct batch *batch, uint8_t *arenas[2], struct prediction *prediction);

#endif
