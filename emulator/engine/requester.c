/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Carries out requests: makes each a message, and each response a completion. */
#include "engine/trace.h"

#include <sys/param.h>
#include <verbs_names.h>

static inline bool is_signalled(const struct qp_entry *qp, const struct softhca_send_wqe *wqe)
{
	return wqe->send_flags & IBV_SEND_SIGNALED || qp->config.signal_all;
}

static inline struct completion describe(const struct connection *connection,
					 const struct softhca_send_wqe *wqe, uint32_t opcode,
					 enum ibv_wc_status status)
{
	const struct operation *operation = operation_of(opcode);

	return (struct completion){
		.wr_id = wqe->wr_id,
		.byte_len = operation->flags & OP_ATOMIC ? sizeof(uint64_t) : wqe->dma.length,
		.qp_num = connection->origin.qp_num,
		.status = status,
		.opcode = operation->wc_opcode,
		.solicited = status != IBV_WC_SUCCESS,
		.index = after(connection, connection->requester->completed),
	};
}

static inline void stage_completion(struct thread *self, const struct connection *connection,
				    struct completion completion)
{
	cqe_stage(&self->arrival.send, connection->ack.cq.entry, &completion);
}

/* Until this is done, the flag tells the supervisor that the request must not complete again. */
static inline void pass_completed(struct thread *self, struct requester *requester)
{
	requester->completed = self->arrival.send.index;
	atomic_signal_fence(memory_order_seq_cst);
	self->arrival.state.acknowledged = false;
}

bool send_complete(struct thread *self, struct connection *connection, enum ibv_wc_status status)
{
	struct requester *requester = connection->requester;
	const struct softhca_send_wqe *wqe = ring_slot(&connection->sends, requester->completed);
	struct completion completion = describe(connection, wqe, wqe->opcode, status);

	/* The supervisor may yet need what is staged. */
	if (is_preempted(self))
		return false;
	if (unlikely(local.schedule))
		completion = schedule_add_junk(connection->qp, completion);
	stage_completion(self, connection, completion);
	if (!cq_acknowledge(self, &connection->ack))
		return false;
	pass_completed(self, requester);
	return true;
}

static OUT_OF_LINE __attribute__((flatten)) bool
complete_successfully(struct thread *self, struct connection *connection)
{
	return send_complete(self, connection, IBV_WC_SUCCESS);
}

/* As on an adapter, an unsignalled request's slot stays taken until a later one is signalled. */
bool send_complete_oldest(struct thread *self, struct connection *connection)
{
	struct requester *requester = connection->requester;

	if (is_signalled(connection->qp, ring_slot(&connection->sends, requester->completed)))
		return complete_successfully(self, connection);
	requester->completed = after(connection, requester->completed);
	return true;
}

static inline struct progress *start_request(struct connection *connection)
{
	struct requester *requester = connection->requester;
	struct progress *progress = progress_of(ring_slot(&connection->sends, requester->started));

	*progress = (struct progress){ 0 };
	requester->started = after(connection, requester->started);
	return progress;
}

static inline void end_request(struct connection *connection)
{
	connection->requester->executed = after(connection, connection->requester->executed);
}

/* The responder's lock keeps copies out of a type 2 window. For type 1, see window_bind(). */
static RARE enum outcome execute_locally(struct thread *self, struct connection *connection,
					 struct request *request)
{
	struct qp_entry *qp = connection->qp;
	uint32_t key = request->message.imm_data;
	enum outcome outcome;

	if (!lock_take(self, &qp->responder.lock, LOCK_RESPONDER))
		return BLOCKED;
	if (request->message.does & OP_INVALIDATES) {
		outcome = window_check_invalidation(qp, key, IBV_WC_MW_BIND_ERR, request->response);
		if (outcome == DONE && !window_invalidate(self, key))
			outcome = BLOCKED;
	} else {
		outcome = window_bind(self, qp, request->wqe, &request->progress->key_epoch,
				      request->response);
	}
	lock_release(self, &qp->responder.lock);
	if (outcome == DONE)
		end_request(connection);
	return outcome;
}

/* A calculation would be repeated for each piece, and a read with no buffer moves nothing. */
void request_slice(struct request *request, uint32_t offset, uint32_t size)
{
	struct message *message = &request->message;

	/* The offset comes from the program's ring, and an atomic is done whole or not at all. */
	if (message->does & OP_ATOMIC && offset < message->length)
		offset = 0;
	message->next = NULL;
	message->offset = MIN(offset, message->length);
	message->size = message->length - message->offset;
	if (message->does & OP_ATOMIC || request->lkey_failed)
		return;
	if (message->size > size && !request->scratch) {
		message->size = size;
		message->last = false;
	}
	buffer_slice(&request->buffer, message->offset, message->size);
	message->span_count = request->buffer.count;
}

static OUT_OF_LINE void take_piece(const struct connection *connection, struct request *request)
{
	if (local.schedule)
		schedule_take_piece(connection, request);
	else
		request_slice(request, read_once(request->progress->offset),
			      local.is_supervisor || tracing() ? SUPERVISOR_PIECE_SIZE :
								 PIECE_SIZE);
}

static inline void count(struct requester *requester, const struct message *message,
			 const struct response *response)
{
	struct traffic *traffic = &requester->traffic;
	uint32_t followers = followers_done(message, response);
	uint32_t packets = message_packets(message, response) + followers;

	requester->psn = (message->psn + packets) & PSN_MASK;
	if (message->does & (OP_READS | OP_ATOMIC)) {
		traffic_add(traffic, 1, &traffic->in, message->length, packets);
		traffic->out.packets++;
	} else {
		traffic_add(traffic, 1 + followers, &traffic->out,
			    (uint64_t)message->length + (followers ? response->follower_bytes : 0),
			    packets);
	}
}

/* The lkey names where the answer goes, so an adapter finds it wrong only when that arrives. */
static OUT_OF_LINE enum outcome take_answer(struct thread *self, struct request *request)
{
	uint64_t old = request->progress->atomic_result;
	struct span result = span_of(&old, sizeof(old));
	struct copy copy = { request->buffer.spans, &result, 1, 0, 0 };
	enum copy_result copied;

	if (request->lkey_failed)
		return FAILED;
	if (!(request->message.does & OP_ATOMIC))
		return DONE;
	copied = copy_spans(self, &copy);
	return copied == COPY_DONE ?
		       DONE :
		       copy_failed(request->response, copied, false, IBV_WC_LOC_PROT_ERR);
}

/* Notes what need not be moved again. A piece of a send counts only once it is committed. */
static OUT_OF_LINE void keep_progress(struct request *request, enum outcome outcome)
{
	const struct message *message = &request->message;
	const struct response *response = request->response;

	request->progress->offset =
		message->offset +
		(outcome == DONE ? message->size : MIN(response->moved, message->size));
	if (message->does & OP_ATOMIC && response->moved)
		request->progress->atomic_result = response->atomic_result;
}

static inline enum outcome exchange(struct thread *self, struct connection *connection,
				    struct request *request, struct response *response)
{
	const struct message *message = &request->message;
	struct qp_entry *qp = connection->qp;
	struct ack_path *ack = NULL;
	enum outcome outcome;

	if (message->does & (OP_SENDS | OP_IMMEDIATE) && is_signalled(qp, request->wqe) &&
	    !(response && local.schedule)) {
		ack = &connection->ack;
		stage_completion(
			self, connection,
			describe(connection, request->wqe, message->opcode, IBV_WC_SUCCESS));
	}
	outcome = link_deliver(self, connection, request, ack, response);
	if (response && (outcome != DONE || !message->last || message->does & OP_ATOMIC))
		keep_progress(request, outcome);
	if (outcome != DONE || !message->last)
		return outcome;
	count(connection->requester, message, response);
	if (ack && self->arrival.state.acknowledged)
		pass_completed(self, connection->requester);
	return DONE;
}

/* DONE once a piece has gone, whether or not that ends the request. */
static OUT_OF_LINE __attribute__((flatten)) enum outcome
transmit(struct thread *self, struct connection *connection, struct request *request)
{
	struct message *message = &request->message;
	struct progress *progress = request->progress;
	struct response *response = request->response;
	enum outcome outcome = DONE;

	response->moved = response->followers = response->follower_bytes = 0;
	response->refusal_committed = false;
	if ((progress->offset || message->length > SUPERVISOR_PIECE_SIZE || local.schedule) &&
	    !message->datagram)
		take_piece(connection, request);
	if (!progress->answered)
		outcome = exchange(self, connection, request, response);
	if (outcome == NOT_READY)
		return retry_not_ready(connection, request);
	if (outcome == LOST)
		outcome = retry_lost(connection, request);
	if (outcome != DONE || !message->last)
		return outcome;
	if (message->does & (OP_READS | OP_ATOMIC)) {
		progress->answered = true;
		outcome = take_answer(self, request);
	}
	if (outcome == DONE)
		end_request(connection);
	return outcome;
}

static inline bool is_small_write(const struct connection *connection,
				  const struct request *request)
{
	return request->message.opcode == IBV_WR_RDMA_WRITE && request->buffer.count == 1 &&
	       request->message.length < connection->plain_below && !request->scratch;
}

/* Reads the small writes that follow, and chains their messages to the request's. */
static OUT_OF_LINE __attribute__((flatten)) void
chain_followers(struct thread *self, const struct connection *connection, struct message *last,
		struct message *messages, struct span *spans)
{
	const struct requester *requester = connection->requester;
	uint32_t index = requester->started;

	for (uint32_t i = 0; i < MAX_IOVECS - 1 && index != requester->tail; i++) {
		struct request follower;

		follower.wqe = ring_slot(&connection->sends, index);
		follower.scratch = NULL;
		if (read_once(follower.wqe->opcode) != IBV_WR_RDMA_WRITE ||
		    send_wqe_read(self, connection, &follower, IBV_WR_RDMA_WRITE, NULL) != DONE ||
		    !is_small_write(connection, &follower))
			break;
		spans[i] = follower.buffer.spans[0];
		messages[i] = (struct message){
			.does = follower.message.does,
			.length = follower.message.length,
			.rkey = follower.message.rkey,
			.remote_addr = follower.message.remote_addr,
			.spans = &spans[i],
			.size = follower.message.size,
		};
		last->next = &messages[i];
		last = &messages[i];
		index = after(connection, index);
	}
}

/* Several writes are outstanding at once. Each that has not ended keeps what it has moved. */
static OUT_OF_LINE enum outcome transmit_chain(struct thread *self, struct connection *connection,
					       struct request *request)
{
	struct message messages[MAX_IOVECS - 1];
	struct span spans[MAX_IOVECS - 1];
	const struct response *response = request->response;
	struct requester *requester = connection->requester;
	const struct message *follower = messages;
	enum outcome outcome;
	uint32_t left;

	chain_followers(self, connection, &request->message, messages, spans);
	outcome = transmit(self, connection, request);
	left = response->moved - MIN(response->moved, request->message.size);
	if (outcome == DONE) {
		requester->started =
			(requester->started + response->followers) & connection->sends.mask;
		requester->executed = requester->started;
		follower += response->followers;
		left -= response->follower_bytes;
	}
	for (uint32_t moved; left; left -= moved, follower++) {
		/* NOLINTNEXTLINE(clang-analyzer-core.*): bytes are left only of chained messages */
		moved = MIN(left, follower->size);
		start_request(connection)->offset = moved;
	}
	request->message.next = NULL;
	return outcome;
}

static inline bool may_chain(const struct connection *connection, const struct request *request)
{
	const struct requester *requester = connection->requester;

	return is_small_write(connection, request) && requester->started != requester->tail &&
	       requester->started == after(connection, requester->executed) &&
	       !request->progress->offset && load_relaxed(&connection->qp->state) == IBV_QPS_RTS &&
	       !local.schedule;
}

static inline enum outcome execute(struct thread *self, struct connection *connection,
				   struct request *request)
{
	enum outcome outcome;

	if (unlikely(local.schedule))
		local.schedule->running(connection->qp->id, connection->requester->executed);
	keys_release(self);
	outcome = send_wqe_read(self, connection, request, read_once(request->wqe->opcode),
				request->response);
	if (outcome != DONE)
		return outcome;
	if (unlikely(request->message.does & OP_LOCAL))
		return execute_locally(self, connection, request);
	if (may_chain(connection, request))
		return transmit_chain(self, connection, request);
	return transmit(self, connection, request);
}

void request_fail(struct qp_entry *qp, const struct request *request)
{
	uint32_t state = qp->state;

	request->progress->failure = request->response->status;
	history_note_failure(qp, request);
	/* A robbed thread's queue pair may have been reset since. */
	if (state == IBV_QPS_ERR || (qp->requester.robbed && !local.is_supervisor))
		return;
	/* An unreliable one goes on receiving. */
	atomic_compare_exchange_strong(&qp->state, &state,
				       is_reliable(qp) ? IBV_QPS_ERR : IBV_QPS_SQE);
}

enum outcome request_step(struct thread *self, struct connection *connection,
			  struct request *request)
{
	struct qp_entry *qp = connection->qp;
	enum outcome outcome = DONE;

	request->wqe = ring_slot(&connection->sends, connection->requester->executed);
	request->progress = progress_of(request->wqe);
	request->scratch = NULL;
	if (likely(connection->requester->started == connection->requester->executed))
		start_request(connection);
	else if (request->progress->wait)
		outcome = retry_due(connection, request);
	if (outcome == DONE) {
		outcome = execute(self, connection, request);
		if (unlikely(outcome == FAILED))
			explain_request(qp, request, "completes with %s",
					softhca_wc_status_name(request->response->status));
		if (unlikely(outcome == FAILED || outcome == WAITING))
			history_note_try(qp, request, outcome);
	}
	if (unlikely(request->scratch))
		calc_release(request);
	if (unlikely(outcome == FAILED))
		request_fail(qp, request);
	return outcome;
}

/* A request's first try, as explain.h describes it. It needs no progress of its own. */
static ALWAYS_INLINE bool try_send(struct thread *self, struct connection *connection,
				   const struct softhca_send_wqe *wqe, uint32_t opcode)
{
	struct progress progress = { 0 };
	struct request request;

	request.wqe = wqe;
	request.progress = &progress;
	keys_release(self);
	return send_wqe_read(self, connection, &request, opcode, NULL) == DONE &&
	       exchange(self, connection, &request, NULL) == DONE;
}

bool run_small_sends(struct thread *self, struct connection *connection)
{
	struct requester *requester = connection->requester;
	uint32_t index = requester->completed;

	while (index == requester->started && load_relaxed(&connection->qp->state) == IBV_QPS_RTS) {
		const struct softhca_send_wqe *wqe = ring_slot(&connection->sends, index);
		uint32_t opcode = read_once(wqe->opcode);

		if (index == requester->tail || wqe->dma.length > SOFTHCA_CQE_MAX_INLINE ||
		    !(opcode == IBV_WR_SEND ?
			      try_send(self, connection, wqe, IBV_WR_SEND) :
			      opcode == IBV_WR_SEND_WITH_IMM &&
				      try_send(self, connection, wqe, IBV_WR_SEND_WITH_IMM)))
			return false;
		index = requester->executed = requester->started = after(connection, index);
		/* Its completion has been written with the receive's, unless the CQ is full. */
		if (requester->completed != index && is_signalled(connection->qp, wqe))
			return false;
		requester->completed = index;
		if (likely(index == requester->tail))
			return true;
		if (is_preempted(self))
			return false;
	}
	return false;
}
