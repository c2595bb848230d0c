/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The sending half of the data path: requests, the connection that they use, and the link. */
#ifndef EMULATOR_ENGINE_CONNECTION_H
#define EMULATOR_ENGINE_CONNECTION_H

#include "engine/message.h"

#include <netinet/ip.h>

/* A message moves in pieces, and between them its locks are free and its keys are checked anew. */
#define PIECE_SIZE (UINT32_C(1) << 20)
/* The supervisor serves everybody, so it takes smaller pieces. */
#define SUPERVISOR_PIECE_SIZE (UINT32_C(1) << 18)

/*
 * A queue pair and its peer, as this process reaches them. Whoever holds the requester's lock may
 * use it. It saves looking things up, and checking a route, for each request.
 */
struct connection {
	uint32_t revision; /* of the queue pair; the rest is for that one */
	struct qp_entry *qp;
	struct requester *requester; /* its own, or in the supervisor its stand-in */
	struct ring_map sends;
	struct ack_path ack;

	/* The route was right at this generation of the tables, and this revision of the peer. */
	uint32_t generation, peer_revision;
	uint32_t datagram_route; /* which of a UD queue pair's it is */
	/* A shorter message is one packet for all on the way. 0 if paced or not answered. */
	uint32_t plain_below;
	bool paced;
	bool answered; /* the peer's acknowledgements come back here */
	struct origin origin;
	struct target target;

	struct backlog *backlog; /* the supervisor's, of datagrams for this queue pair */
	uint64_t flush_at;	 /* on a strict fabric, once the queue pair has failed */
};

struct trace_map {
	struct trace_header *header;
	struct trace_ring *ring;
};

/* What each process keeps for itself. */
struct caches {
	struct connection connections[MODEL_MAX_QPS];
	/*
	 * By a region's slot: its serial, and below that when it was last used, if it is
	 * trusted.
	 */
	_Atomic uint64_t trusted[MODEL_MAX_KEYS];
	struct streak streaks[MODEL_MAX_KEYS];
	struct remote_process processes[MAX_PROCESSES];
	struct mapping mappings[MAX_MAPPINGS];
	struct trace_map trace_maps[MAX_THREADS + 1];
};

static inline struct connection *connection_of(uint32_t qp_num)
{
	return computed_once(&local.caches->connections[qp_num % MODEL_MAX_QPS]);
}

static inline uint32_t after(const struct connection *connection, uint32_t index)
{
	return (index + 1) & connection->sends.mask;
}

enum wait {
	WAIT_NONE,
	WAIT_DELAY,
	WAIT_ACK,
	WAIT_RNR,
	WAIT_RECEIVER, /* over early if a receive is posted */
};

/*
 * How far a request has got. Each that has started keeps this in its own slot, in the bytes that
 * Soft-RoCE keeps its own state in. The program can overwrite it, and then only harms itself.
 */
struct progress {
	uint64_t wake_at;
	union {
		uint64_t refused_at; /* a send first found no receive */
		uint64_t atomic_result;
		uint64_t key_epoch; /* a bind waits for */
	};
	uint32_t offset;
	uint32_t recorded; /* bytes whose packets a trace has had */
	uint16_t multicast_cursor;
	uint16_t faults_passed; /* 1 << enum fault_kind */
	uint8_t wait;
	uint8_t timeouts, rnr_naks;
	uint8_t failure; /* the status of its completion, once it has failed */
	/* Not bool, which must be 0 or 1. */
	uint8_t paced;	  /* its time on the links is booked */
	uint8_t answered; /* only the result of an atomic is still to be stored */
} __attribute__((may_alias));

static_assert(sizeof(struct progress) <= offsetof(struct softhca_send_wqe, dma) -
						 offsetof(struct softhca_send_wqe, status),
	      "it fits the device's part of a request");

static inline struct progress *progress_of(const struct softhca_send_wqe *wqe)
{
	return (struct progress *)&wqe->status;
}

union routing_header {
	struct ibv_grh grh;
	struct {
		uint8_t unused[GRH_SIZE - sizeof(struct iphdr)];
		struct iphdr ipv4;
	};
};

/* The request that is being worked on. */
struct request {
	const struct softhca_send_wqe *wqe;
	struct progress *progress;
	bool lkey_failed; /* of a read or an atomic, which counts only once it is answered */
	void *scratch;	  /* a calculation's */
	struct message message;
	struct response *response;
	struct buffer buffer;

	/* A datagram's. */
	bool is_multicast;
	struct ah_entry ah;
	union routing_header header;
};

/* explain.c: a line that says what became of the request, and the response's reason. */
void explain_request(const struct qp_entry *qp, const struct request *request, const char *format,
		     ...) PRINTF_LIKE(3);
/* The same for the request's destination, if that is in another run and so would hear nothing. */
RARE void explain_to_peer(const struct qp_entry *qp, const struct request *request,
			  const char *fate);

/* send_queue.c */

/* Does what it can of the queue pair's work, and hands the rest over. */
void qp_ring_doorbell(struct thread *self, uint32_t qp_num);
/* Has the supervisor run the queue pair. */
RARE void qp_hand_over(struct qp_entry *qp, bool doorbell);
/* Flushes or drains, and returns when to go on. 0 means that a started request must first end. */
RARE uint64_t run_outside_rts(struct thread *self, struct connection *connection);

/* requester.c */

/* Completes the oldest request. False when blocked. */
bool send_complete(struct thread *self, struct connection *connection, enum ibv_wc_status status);
/* Likewise, for one that has succeeded and may be unsignalled. */
bool send_complete_oldest(struct thread *self, struct connection *connection);
/* Takes the oldest request that has not ended one step further. */
enum outcome request_step(struct thread *self, struct connection *connection,
			  struct request *request);
/* Makes the request's message a piece of itself. */
void request_slice(struct request *request, uint32_t offset, uint32_t size);
RARE void request_fail(struct qp_entry *qp, const struct request *request);
/* Gives the small sends at the head of the queue a first try. True if that has emptied it. */
bool run_small_sends(struct thread *self, struct connection *connection);

/* schedule.c */

/* Runs the queue, whose requests from first_posted on are new. Returns when to go on. */
RARE uint64_t schedule_run(struct thread *self, struct connection *connection,
			   uint32_t first_posted, uint64_t turn_ends);
RARE void schedule_take_piece(const struct connection *connection, struct request *request);

/* send_wqe.c */

/*
 * Reads request->wqe, whose opcode has been read, checks it, and makes it a message of one
 * piece.
 */
enum outcome send_wqe_read(struct thread *self, const struct connection *connection,
			   struct request *request, uint32_t opcode, struct response *response);

static inline bool send_wqe_is_calc(const struct qp_entry *qp, const struct softhca_send_wqe *wqe)
{
	return wqe->calc_op && qp->config.extension;
}

/* calc.c: makes a calculation's result the request's buffer. */

OUT_OF_LINE enum outcome calc_execute(struct thread *self, const struct qp_entry *qp,
				      struct request *request, uint32_t count);
OUT_OF_LINE void calc_release(struct request *request);

/* datagram.c */

/* Reads the request's destination, and puts the routing header in front of its buffer. */
OUT_OF_LINE enum outcome datagram_address(const struct qp_entry *qp, struct request *request);
uint8_t datagram_sl(const struct address *address);

/* retry.c: what the transport makes of a message that got nowhere. */

RARE enum outcome retry_lost(const struct connection *connection, struct request *request);
RARE enum outcome retry_not_ready(const struct connection *connection, struct request *request);
/* For a request that waits: DONE to transmit it, WAITING, or FAILED. */
RARE enum outcome retry_due(const struct connection *connection, struct request *request);
/* How long to leave what has been tried for this long already. */
uint64_t poll_interval(uint64_t waited);
/* When a message that is lost now has timed out. */
uint64_t ack_deadline(const struct qp_entry *qp);

static inline enum outcome wait_until(struct request *request, enum wait wait, uint64_t time)
{
	request->progress->wait = wait;
	request->progress->wake_at = time;
	return WAITING;
}

/* link.c: takes the request's message to responder_execute(). */

enum outcome link_deliver(struct thread *self, struct connection *connection,
			  struct request *request, struct ack_path *ack, struct response *response);

/* route.c: would a packet get there? */

enum outcome route_leaves(const struct qp_entry *qp, const struct address *address,
			  struct response *response);
/* With the responder's lock of peer: checks the route, and fills in the connection. */
OUT_OF_LINE enum outcome route_resolve(struct connection *connection, struct qp_entry *peer,
				       struct request *request);
enum outcome route_check_mtu(const struct connection *connection, struct request *request);

/* pace.c: WAITING while the links are busy with the message. */

RARE enum outcome pace(const struct connection *connection, struct request *request);

/* inject.c: the faults that strike before a request is transmitted. */

RARE enum outcome inject_before_send(struct qp_entry *qp, struct request *request);

/* late_receive.c: the allowance for a receiver that may only lack a CPU. */

/* After NOT_READY. DONE to try again at once, NOT_READY for an RNR NAK, or another outcome. */
RARE enum outcome late_receive_await(struct thread *self, struct connection *connection,
				     struct request *request);
/* After DONE, for a request that had found no receive. */
RARE void late_receive_explain(const struct connection *connection, struct request *request);
/* With the responder's lock: whether to keep a datagram that found no receive, and doing so. */
RARE bool backlog_is_wanted(const struct request *request);
RARE enum outcome backlog_add(struct thread *self, const struct target *target,
			      struct request *request);
/* In the supervisor: delivers what it can, and returns when to try again. */
RARE uint64_t backlog_run(struct thread *self, struct qp_entry *qp);
/* Likewise, with the responder's lock. Returns how many there were. */
uint32_t backlog_discard(struct qp_entry *qp);

/* history.c: notes for "softhca status". All but the last need the requester's lock. */

/* After a try that has left the request WAITING or FAILED. */
RARE void history_note_try(const struct qp_entry *qp, const struct request *request,
			   enum outcome outcome);
RARE void history_note_failure(const struct qp_entry *qp, const struct request *request);
RARE void history_note_loss(const struct qp_entry *qp, const struct request *request);
/* Counts unreliable messages that it has dropped for want of a receive, on its port too. */
RARE void history_count_missed(const struct qp_entry *qp, uint32_t count);

/* flush.c: completes all that a queue pair in SQE or ERR holds. False when blocked. */

RARE bool qp_flush(struct thread *self, struct connection *connection);

#endif
