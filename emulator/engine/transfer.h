/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One work request on its way, and the steps that it goes through. */
#ifndef EMULATOR_ENGINE_TRANSFER_H
#define EMULATOR_ENGINE_TRANSFER_H

#include "engine/memory.h"

#define GRH_SIZE 40
#define SMALLEST_MTU 256
#define REASON_SIZE 224

enum outcome {
	DONE,
	BLOCKED,   /* a lock or a descriptor was not to be had; trying again repeats nothing */
	WAITING,   /* until the attempt's wake_at */
	LOST,	   /* no answer will come */
	NOT_READY, /* no receive is posted */
	FAILED,	   /* with the transfer's status */
};

enum operation_flags {
	OP_SENDS = 1 << 0, /* its payload goes into a posted receive */
	OP_WRITES = 1 << 1,
	OP_READS = 1 << 2,
	OP_ATOMIC = 1 << 3,
	OP_LOCAL = 1 << 4,
	OP_IMMEDIATE = 1 << 5,
	OP_INVALIDATES = 1 << 6,
};

struct operation {
	char name[24];
	uint8_t flags;
	uint8_t wc_opcode;
	uint16_t transports; /* 1 << enum ibv_qp_type */
};

/* An unknown opcode gives an operation with no flags. */
const struct operation *operation_of(uint32_t opcode);

/* The members of a send request that matter, read once: the program can still write the ring. */
struct send_request {
	uint64_t wr_id;
	uint32_t opcode, flags, imm_data;
	uint64_t remote_addr;
	uint32_t rkey;
	const struct softhca_send_wqe *slot; /* for what only some operations have */
};

struct transfer {
	struct qp_entry *qp;
	struct qp_entry *peer;
	struct srq_entry *xrc_srq; /* locked, on the way through an XRC target */
	struct send_request request;
	const struct operation *operation;
	uint32_t heat_time;
	bool backlogged;   /* it was queued when the paced one before it ended */
	bool injected;	   /* the outcome comes from a fault */
	bool streaming;	   /* with NOT_READY: the receiver has been keeping up */
	uint8_t rnr_timer; /* with NOT_READY */
	enum ibv_wc_status status;
	struct qp_entry *failed_peer; /* to be flushed once no lock is held */
	void *scratch;
	struct buffer local;
	char reason[REASON_SIZE];
};

/* outcome.c: every failure is raised here, together with its reason. */

#define PRINTF_LIKE(position) __attribute__((cold, format(printf, position, (position) + 1)))

enum outcome fail(struct transfer *transfer, enum ibv_wc_status status, const char *format, ...)
	PRINTF_LIKE(3);
enum outcome lose(struct transfer *transfer, const char *format, ...) PRINTF_LIKE(2);
enum outcome not_ready(struct transfer *transfer, const char *format, ...) PRINTF_LIKE(2);

/* A line about a queue pair for --explain. */
void explain(const struct qp_entry *qp, const char *format, ...) PRINTF_LIKE(2);
/* The same about the transfer's request: what became of it, and the reason. */
void explain_request(const struct transfer *transfer, const char *format, ...) PRINTF_LIKE(2);

const char *status_name(enum ibv_wc_status status);
const char *qp_state_name(uint32_t state);
const char *qp_type_name(uint32_t type);

/* What a failed copy means, when the requester's buffer is its source or its target. */
enum outcome copy_failed(struct transfer *transfer, enum copy_result result, bool local_is_source,
			 enum ibv_wc_status remote_status);

/* keys.c */

struct key_use {
	uint32_t key;
	uint32_t pd;
	uint32_t access; /* what it must allow */
	uint64_t iova;
	uint32_t length;
	const struct qp_entry *responder; /* NULL for an lkey */
	const char *what;		  /* "write" */
	enum ibv_wc_status status;	  /* on failure */
};

/* The region that key_resolve() would find, if it would succeed with no window on the way. */
struct key_entry *region_granting(uint32_t key, uint32_t pd, uint32_t access, uint64_t iova,
				  uint32_t length);

static inline uint64_t region_address(const struct key_entry *region, uint64_t iova)
{
	return region->address + (iova - region->iova);
}

enum outcome key_resolve(struct transfer *transfer, const struct key_use *use, struct span *span);

/*
 * Resolves use->length bytes of a scatter list, after skipping some. The list is long enough, and
 * use supplies all but the keys and addresses.
 */
enum outcome keys_resolve_list(struct transfer *transfer, struct key_use use,
			       const struct softhca_sge *list, uint32_t count, uint32_t skip,
			       struct buffer *buffer);

/* Copies a list out of a ring, and adds up its lengths. */
uint64_t sge_list_read(struct softhca_sge *to, const struct softhca_sge *from, uint32_t count);

/* windows.c */

enum outcome window_bind(struct transfer *transfer);
enum outcome window_invalidate(struct transfer *transfer, const struct qp_entry *qp, uint32_t key,
			       enum ibv_wc_status status, bool only_check);

/* gather.c: reads the request in a slot, checks it, and resolves its local buffer. */

enum outcome gather(struct transfer *transfer, const struct softhca_send_wqe *slot);

/* calculate.c: replaces the local buffer with a calculation's result. */

enum outcome calculate(struct transfer *transfer, const struct softhca_sge *vectors,
		       uint32_t count);
void calculate_release(struct transfer *transfer);

/* route.c: does a packet from the transfer's queue pair reach its peer? */

enum outcome route_leaves(struct transfer *transfer, const struct address *address);
enum outcome route_arrives(struct transfer *transfer, const struct address *address);
enum outcome route_admitted(struct transfer *transfer);
enum outcome route_connected(struct transfer *transfer);

/* Whether route_connected() has passed, and nothing that it checks has changed since. */
static inline bool route_is_known(const struct qp_entry *qp, const struct qp_entry *peer)
{
	return qp->requester.route_generation == atomic_load(&local.tables->generation) &&
	       qp->requester.route_peer_revision == load_relaxed(&peer->revision);
}

static inline bool is_reliable(const struct qp_entry *qp)
{
	return qp->type != IBV_QPT_UC && qp->type != IBV_QPT_UD;
}

static inline uint16_t source_lid(const struct address *address)
{
	return (uint16_t)(load_relaxed(&port_entry(address->port)->lid) | address->src_path_bits);
}

static inline uint32_t packets_of(uint32_t length, unsigned int log2_mtu)
{
	return length ? ((length - 1) >> log2_mtu) + 1 : 1;
}

/* connected.c: RC, UC and XRC. */

enum outcome connected_transmit(struct transfer *transfer);

/* Moves the PSNs and the counters on, past messages that the responder has taken. */
void connected_account(struct qp_entry *qp, struct qp_entry *peer, unsigned int flags,
		       uint32_t messages, uint64_t bytes, uint32_t packets);

/* datagram.c: UD. */

enum outcome datagram_transmit(struct transfer *transfer);

/* receive.c. The caller holds the peer's responder lock. */

/* How many receives a locked queue holds. */
uint32_t receives_posted(struct receive_queue *queue, const struct softhca_ring *ring);
/* After one of them has been completed. */
void receive_taken(struct qp_entry *peer, struct srq_entry *srq, struct softhca_ring *ring);

struct arrival {
	const struct buffer *payload; /* NULL for a write with immediate data */
	const struct span *write_target;
	uint32_t skip; /* bytes left untouched at the start of the receive */
	uint8_t wc_flags;
	uint16_t slid;
	uint8_t sl, dlid_path_bits;
};

/* Takes the peer's next receive, fills it and completes it. */
enum outcome receive_message(struct transfer *transfer, const struct arrival *arrival);

/* atomic.c */

enum outcome atomic_execute(struct transfer *transfer, const struct span *target);

/*
 * express.c: runs one or more requests from the queue's head if they are small and ordinary, and
 * returns how many. The caller holds the requester's lock, and nothing is waiting or armed.
 */

uint32_t express_run(struct qp_entry *qp, struct softhca_ring *ring);

/* retry.c: what the transport makes of a transmission that got nowhere. */

enum outcome retry_lost(struct transfer *transfer);
enum outcome retry_not_ready(struct transfer *transfer);
/* Whether the attempt's wait is over: DONE to transmit, WAITING, or FAILED. */
enum outcome retry_due(struct transfer *transfer);

/* pace.c: WAITING while the links are busy with the message. */

enum outcome pace(struct transfer *transfer, uint32_t peer_port);

/* faults.c */

static inline bool faults_armed(void)
{
	return load_relaxed(&local.tables->fault_count);
}

/* A fault that strikes this request at the queue pair, or NULL. One that passed is not asked again.
 */
const struct fault_spec *fault_for_transfer(struct transfer *transfer, enum fault_kind kind,
					    const struct qp_entry *qp);
/* The faults that strike before a request is transmitted. */
enum outcome faults_before_send(struct transfer *transfer);

#endif
