/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The model: one request at a time, on two arrays of bytes. */
#include "batch.h"

#include <string.h>

struct model {
	const struct batch *batch;
	uint8_t **arenas;
	struct prediction *prediction;
	unsigned int receives_used;
	uint8_t *payload;
};

static bool piece_allowed(struct piece piece, bool only_read_locally)
{
	return piece.offset >= GUARD_SIZE && piece.offset + piece.length <= REGION_END &&
	       (piece.key == KEY_GOOD || (only_read_locally && piece.key == KEY_LOCAL_READ_ONLY));
}

static unsigned int allowed_pieces(const struct list *list, bool only_read)
{
	unsigned int count = 0;

	while (count < list->count && piece_allowed(list->pieces[count], only_read))
		count++;
	return count;
}

static void gather(uint8_t *payload, const uint8_t *arena, const struct list *list)
{
	for (unsigned int i = 0; i < list->count; payload += list->pieces[i++].length)
		memcpy(payload, arena + list->pieces[i].offset, list->pieces[i].length);
}

static void scatter(uint8_t *arena, const struct list *list, const uint8_t *payload, size_t length)
{
	for (const struct piece *piece = list->pieces; length; piece++) {
		size_t part = length < piece->length ? length : piece->length;

		memcpy(arena + piece->offset, payload, part);
		payload += part;
		length -= part;
	}
}

static void leave_undefined(struct model *model, enum role role, const struct piece *pieces,
			    unsigned int count)
{
	struct outcome *outcome = &model->prediction->of[role];

	for (unsigned int i = 0; i < count; i++)
		outcome->undefined[outcome->undefined_count++] = pieces[i];
	model->prediction->needs_reset = true;
}

static void complete(struct model *model, enum role role, struct ibv_wc wc)
{
	struct outcome *outcome = &model->prediction->of[role];

	outcome->completions[outcome->completion_count++] = wc;
	model->prediction->needs_reset |= wc.status != IBV_WC_SUCCESS;
}

static void fail_receive(struct model *model, enum ibv_wc_status status)
{
	complete(model, RESPONDER,
		 (struct ibv_wc){ .wr_id = model->receives_used++, .status = status });
}

/* UC drops what it can't take, and tells nobody. */
static enum ibv_wc_status refuse(struct model *model, enum ibv_wc_status status)
{
	if (!model->batch->reliable)
		return IBV_WC_SUCCESS;
	model->prediction->of[RESPONDER].qp_failed = status != IBV_WC_RNR_RETRY_EXC_ERR;
	return status;
}

static enum ibv_wc_status place_in_receive(struct model *model, uint32_t length)
{
	const struct list *receive = &model->batch->receives[model->receives_used];

	if (allowed_pieces(receive, false) < receive->count) {
		fail_receive(model, IBV_WC_LOC_PROT_ERR);
		return refuse(model, IBV_WC_REM_OP_ERR);
	}
	if (list_length(receive) < length) {
		leave_undefined(model, RESPONDER, receive->pieces, receive->count);
		fail_receive(model, IBV_WC_LOC_LEN_ERR);
		return refuse(model, IBV_WC_REM_INV_REQ_ERR);
	}
	scatter(model->arenas[RESPONDER], receive, model->payload, length);
	return IBV_WC_SUCCESS;
}

static enum ibv_wc_status use_receive(struct model *model, const struct request *request)
{
	bool send = is_send(request->opcode);
	enum ibv_wc_status status;

	if (model->receives_used == model->batch->receive_count) {
		/* Only a write's last packet needs the receive. */
		leave_undefined(model, RESPONDER, &request->remote, !send);
		return refuse(model, IBV_WC_RNR_RETRY_EXC_ERR);
	}
	status = send ? place_in_receive(model, request->remote.length) : IBV_WC_SUCCESS;
	if (status == IBV_WC_SUCCESS) {
		struct ibv_wc wc = {
			.wr_id = model->receives_used++,
			.opcode = send ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM,
			.byte_len = request->remote.length,
			.wc_flags = request->opcode == IBV_WR_SEND ? 0 : IBV_WC_WITH_IMM,
			.imm_data = (uint32_t)request->value,
		};

		complete(model, RESPONDER, wc);
	}
	return status;
}

static void apply_atomic(const struct request *request, uint8_t *target)
{
	uint64_t word;

	memcpy(&word, target, sizeof(word));
	if (request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		word += request->value;
	else if (word == request->compare)
		word = request->value;
	memcpy(target, &word, sizeof(word));
}

static enum ibv_wc_status access_remote(struct model *model, const struct request *request)
{
	uint8_t *target = model->arenas[RESPONDER] + request->remote.offset;
	uint32_t length = request->remote.length;

	if (is_atomic(request->opcode) && request->remote.offset % 8)
		return refuse(model, IBV_WC_REM_INV_REQ_ERR);
	if (length && !piece_allowed(request->remote, false))
		return refuse(model, IBV_WC_REM_ACCESS_ERR);
	if (fetches(request->opcode))
		scatter(model->arenas[REQUESTER], &request->local, target, length);
	else
		memcpy(target, model->payload, length);
	if (is_atomic(request->opcode))
		apply_atomic(request, target);
	return takes_receive(request->opcode) ? use_receive(model, request) : IBV_WC_SUCCESS;
}

/* The pieces before the bad one may have been transferred. */
static enum ibv_wc_status fail_locally(struct model *model, const struct request *request,
				       unsigned int good_pieces)
{
	const struct list *receive = &model->batch->receives[model->receives_used];

	if (fetches(request->opcode))
		leave_undefined(model, REQUESTER, request->local.pieces, good_pieces);
	else if (good_pieces && is_send(request->opcode))
		leave_undefined(model, RESPONDER, receive->pieces, receive->count);
	else if (good_pieces)
		leave_undefined(model, RESPONDER, &request->remote, 1);
	return IBV_WC_LOC_PROT_ERR;
}

static enum ibv_wc_status execute(struct model *model, const struct request *request)
{
	unsigned int good_pieces = allowed_pieces(&request->local, !fetches(request->opcode));

	if (request->flags & IBV_SEND_INLINE)
		pattern_fill(model->payload, request->remote.length, request->value);
	else if (good_pieces < request->local.count)
		return fail_locally(model, request, good_pieces);
	else
		gather(model->payload, model->arenas[REQUESTER], &request->local);
	return is_send(request->opcode) ? use_receive(model, request) :
					  access_remote(model, request);
}

void predict(const struct batch *batch, uint8_t *arenas[2], struct prediction *prediction)
{
	static const enum ibv_wc_opcode completion_opcodes[] = {
		[IBV_WR_SEND] = IBV_WC_SEND,
		[IBV_WR_SEND_WITH_IMM] = IBV_WC_SEND,
		[IBV_WR_RDMA_WRITE] = IBV_WC_RDMA_WRITE,
		[IBV_WR_RDMA_WRITE_WITH_IMM] = IBV_WC_RDMA_WRITE,
		[IBV_WR_RDMA_READ] = IBV_WC_RDMA_READ,
		[IBV_WR_ATOMIC_CMP_AND_SWP] = IBV_WC_COMP_SWAP,
		[IBV_WR_ATOMIC_FETCH_AND_ADD] = IBV_WC_FETCH_ADD,
	};
	static uint8_t payload[REGION_SIZE];
	struct model model = { batch, arenas, prediction, .payload = payload };
	bool *failed = &prediction->of[REQUESTER].qp_failed;

	*prediction = (struct prediction){ 0 };
	for (unsigned int i = 0; i < batch->request_count; i++) {
		const struct request *request = &batch->requests[i];
		struct ibv_wc wc = {
			.wr_id = i,
			.status = *failed ? IBV_WC_WR_FLUSH_ERR : execute(&model, request),
			.opcode = completion_opcodes[request->opcode],
			.byte_len = request->remote.length,
		};

		*failed = wc.status != IBV_WC_SUCCESS;
		if (*failed || request->flags & IBV_SEND_SIGNALED)
			complete(&model, REQUESTER, wc);
	}
	while (model.receives_used < batch->receive_count)
		fail_receive(&model, IBV_WC_WR_FLUSH_ERR);
}
