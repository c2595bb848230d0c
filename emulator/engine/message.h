/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What passes from a requester to a responder, and the responder that takes it. */
#ifndef EMULATOR_ENGINE_MESSAGE_H
#define EMULATOR_ENGINE_MESSAGE_H

#include "engine/memory/memory.h"

#include <opcodes.h>

#define GRH_SIZE 40
#define MULTICAST_QPN 0xffffff

/* What every packet on a connection says of where it comes from. */
struct origin {
	uint32_t qp_num;
	uint16_t slid;
	uint8_t sl, dlid_path_bits;
	uint8_t log2_mtu;
	bool has_grh; /* a datagram's, at the front of its payload */
};

/* A message, or one piece of a long one. It is all that the responder knows of the sender. */
struct message {
	uint8_t opcode; /* enum ibv_wr_opcode */
	uint8_t does;	/* enum operation_flags */
	bool solicited;
	bool datagram, xrc; /* by its transport */
	bool last;	    /* the piece ends the message */
	bool apart;	    /* it comes out of turn; see schedule.c */
	uint32_t dest_qp_num;
	uint32_t psn; /* of the whole message's first packet */
	uint32_t length, offset;
	uint32_t imm_data; /* or the key to invalidate */
	union {
		uint32_t rkey;
		uint32_t qkey;
	};
	uint32_t xrc_srq_num;
	uint64_t remote_addr;
	union {
		struct {
			uint64_t compare_add, swap;
		};
		struct {
			uint32_t length;
			uint8_t type, level;
		} flush;
	};
	const struct origin *origin;

	/* The piece's bytes, or for a read their place. A read with a bad lkey has no spans. */
	const struct span *spans;
	uint32_t span_count, size;
	struct span only; /* in a first try, as a pointer would keep the request out of registers */

	/* Whole writes of one packet each that follow this one, and may share its system call. */
	const struct message *next;
	uint16_t *faults_passed; /* for inject() */
};

struct cq_map {
	struct cq_entry *entry;
	struct ring_map ring;
};

/* A responder, with its queues as this process reaches them. */
struct target {
	struct qp_entry *qp;
	struct srq_entry *srq;	     /* for XRC, the one that the message names */
	struct receive_queue *queue; /* the SRQ's, or its own */
	struct ring_map receives;
	struct cq_map cq;
	uint8_t port_num;
	bool holds_srq;
	bool frees_slots; /* a receive's slot is free once it is taken, not once it is polled */
};

static inline uint32_t packets_of(uint32_t length, unsigned int log2_mtu)
{
	return length ? ((length - 1) >> log2_mtu) + 1 : 1;
}

/* A first try gets past the link only with a message of one packet. */
static inline uint32_t message_packets(const struct message *message,
				       const struct response *response)
{
	return response ? packets_of(message->length, message->origin->log2_mtu) : 1;
}

static inline uint32_t followers_done(const struct message *message,
				      const struct response *response)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a first try is never chained */
	return message->next ? response->followers : 0;
}

/* responder.c. The caller holds the responder's lock, and ends with responder_leave(). */

void target_resolve(struct target *target, struct qp_entry *qp);
/* Points an XRC target at an SRQ. */
void target_set_srq(struct target *target, struct srq_entry *srq);

/* Whether this is the queue pair that a packet is for, and it takes packets. */
enum outcome responder_listens(const struct qp_entry *qp, uint32_t qp_num,
			       struct response *response);

/* Where a sender's completions go. */
struct ack_path {
	struct cq_map cq;
	_Atomic uint32_t *consumer; /* of its ring, unless the poller frees the slots */
};

/*
 * Checks and executes the message. If it completes a receive and ack is not NULL, the send
 * completion that the thread has staged is written with that.
 */
enum outcome responder_execute(struct thread *self, struct target *target,
			       const struct message *message, struct ack_path *ack,
			       struct response *response);
void responder_leave(struct thread *self, struct target *target);

/* receive.c: these prepare the thread's arrival, and give its enum arrival_steps. */

/* A receiver that has taken this many messages in a row is keeping up with a stream. */
#define STREAM_LENGTH 16

/* The receive that the message would take, if there is one. */
enum outcome receive_find(struct thread *self, struct target *target, const struct message *message,
			  const struct softhca_recv_wqe **wqe, struct response *response);
/* Puts a piece of a send into its receive. */
enum outcome receive_send(struct thread *self, struct target *target, const struct message *message,
			  unsigned int *steps, struct response *response);
unsigned int receive_complete(struct thread *self, const struct target *target,
			      const struct message *message, const struct softhca_recv_wqe *wqe,
			      const struct response *response);
/* Fails the receive, if there is one, of a write with a bad rkey. FAILED or BLOCKED. */
RARE enum outcome receive_refuse_write(struct thread *self, struct target *target,
				       const struct message *message, struct response *response);
/* After the arrival is committed. */
void receive_taken(struct thread *self, const struct target *target);
/* Completes the oldest receive as flushed. DONE, NOT_READY if there is none, or BLOCKED. */
enum outcome receive_flush(struct thread *self, struct target *target);

/* atomic.c */

OUT_OF_LINE enum outcome atomic_execute(struct thread *self, const struct message *message,
					const struct span *word, struct response *response);

/* completion.c */

struct completion {
	uint64_t wr_id;
	uint32_t byte_len, imm_data, qp_num, src_qp;
	uint16_t pkey_index, slid;
	uint8_t status, opcode, wc_flags, sl, dlid_path_bits, port_num;
	bool solicited;
	uint32_t index; /* as in struct staged_cqe */
};

void cqe_stage(struct staged_cqe *staged, const struct cq_entry *cq,
	       const struct completion *completion);

/* False if the send ring cannot be mapped. */
bool ack_path_resolve(struct ack_path *ack, const struct qp_entry *qp);
/* Writes the thread's staged send completion. False when blocked. */
bool cq_acknowledge(struct thread *self, struct ack_path *ack);
/* Makes the thread's arrival happen, and its send completion unless ack is NULL. Or neither. */
bool arrival_commit(struct thread *self, struct target *target, struct ack_path *ack,
		    unsigned int steps);
/* In the supervisor: finishes an arrival that another thread has committed. */
void arrival_finish(struct thread *thread);

uint32_t cq_pending(const struct cq_map *cq);
void cq_notify(struct cq_entry *cq, bool solicited);
RARE void cq_overrun(struct thread *self, struct cq_entry *cq);
/* In the supervisor, before it frees the lock of a holder that did not. */
void cq_repair(struct cq_entry *entry);

/* flush.c */

RARE void qp_raise_event(struct qp_entry *qp, enum ibv_event_type event);

/* schedule.c */

RARE struct completion schedule_add_junk(const struct qp_entry *qp, struct completion completion);

/* inject.c */

static inline bool faults_armed(void)
{
	return unlikely(load_relaxed(&local.tables->fault_count));
}

static inline bool is_watched(void)
{
	return unlikely(load_relaxed(&local.tables->watched));
}

/*
 * A fault that strikes at this queue pair, or NULL. A kind that is in *passed is not asked
 * again.
 */
RARE const struct fault_spec *inject(enum fault_kind kind, const struct qp_entry *qp,
				     uint16_t *passed);

#endif
