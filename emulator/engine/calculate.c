/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Turns a CALC request's vectors into the payload that is sent. */
#include "calc/calc.h"
#include "engine/transfer.h"

#include <softhca/calc_rules.h>
#include <stdlib.h>

struct scratch {
	size_t size;
	alignas(CACHE_LINE) uint8_t bytes[];
};

/* Kept for the next calculation, which would otherwise fault its pages in again. */
static _Atomic(struct scratch *) spare;

static uint8_t *take_scratch(struct transfer *transfer, size_t size)
{
	struct scratch *scratch = atomic_exchange(&spare, NULL);

	size = (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
	if (!scratch || scratch->size < size) {
		free(scratch);
		scratch = aligned_alloc(CACHE_LINE, sizeof(*scratch) + size);
		if (!scratch)
			return NULL;
		scratch->size = size;
	}
	transfer->scratch = scratch;
	return scratch->bytes;
}

void calculate_release(struct transfer *transfer)
{
	free(atomic_exchange(&spare, transfer->scratch));
	transfer->scratch = NULL;
}

static enum outcome fetch(struct transfer *transfer, uint8_t *to, const struct span *from)
{
	struct span target = span_of(to, from->length);
	enum copy_result result = copy_spans(&target, 1, from, 1, 0);

	return result == COPY_DONE ? DONE :
				     copy_failed(transfer, result, true, IBV_WC_LOC_PROT_ERR);
}

/* Makes every vector addressable, copying those that are not into room. */
static enum outcome reach_vectors(struct transfer *transfer, const void **inputs, uint8_t *room)
{
	for (uint32_t i = 0; i < transfer->local.count; i++) {
		const struct span *vector = &transfer->local.spans[i];
		enum outcome outcome = vector->pointer ? DONE : fetch(transfer, room, vector);

		if (outcome != DONE)
			return outcome;
		inputs[i] = vector->pointer ? vector->pointer : room;
		room += vector->length;
	}
	return DONE;
}

static enum outcome multiply(struct transfer *transfer, const struct softhca_send_wqe *wqe,
			     uint8_t *result, const void *const *inputs)
{
	const struct buffer *vectors = &transfer->local;
	uint8_t matrix[MODEL_MAX_SGE * MODEL_MAX_SGE];
	struct span source = {
		.address = wqe->calc_matrix,
		.length = wqe->calc_rows * vectors->count,
		.process = vectors->spans[0].process,
	};
	enum outcome outcome = fetch(transfer, matrix, &source);

	if (outcome == DONE && calc_matrix(matrix, wqe->calc_rows, result, inputs, vectors->count,
					   vectors->spans[0].length))
		/* The supervisor has ISA-L, or it would not have advertised the matrix. */
		return local.is_supervisor ? fail(transfer, IBV_WC_GENERAL_ERR, "out of memory") :
					     BLOCKED;
	return outcome;
}

static const char *broken_rule(const struct transfer *transfer, const struct softhca_send_wqe *wqe,
			       const struct softhca_sge *vectors, uint32_t count)
{
	const char *rule = softhca_calc_check(&port_entry(transfer->qp->port)->calc, wqe->calc_op,
					      wqe->calc_type, wqe->calc_rows, vectors, count);
	uint32_t most = wqe->calc_op == SOFTHCA_CALC_MATRIX && wqe->calc_rows > count ?
				wqe->calc_rows :
				count;

	if (rule)
		return rule;
	if (!(transfer->operation->flags & (OP_SENDS | OP_WRITES)) ||
	    transfer->qp->type == IBV_QPT_UD)
		return "a calculation is a send or a write on a connected QP";
	if (most > MODEL_MAX_SGE || (uint64_t)most * vectors[0].length > MAX_MESSAGE_SIZE)
		return "the vectors or the result exceed max_msg_sz";
	return NULL;
}

enum outcome calculate(struct transfer *transfer, const struct softhca_sge *vectors, uint32_t count)
{
	const struct softhca_send_wqe wqe = *transfer->request.slot;
	const char *rule = broken_rule(transfer, &wqe, vectors, count);
	bool is_matrix = wqe.calc_op == SOFTHCA_CALC_MATRIX;
	struct key_use use = {
		.pd = transfer->qp->pd,
		.what = "vector",
		.status = IBV_WC_LOC_PROT_ERR,
	};
	const void *inputs[MODEL_MAX_SGE];
	enum outcome outcome;
	uint32_t result_size;
	uint8_t *result;

	if (rule)
		return fail(transfer, IBV_WC_LOC_QP_OP_ERR, "%s", rule);
	use.length = vectors[0].length * count;
	outcome = keys_resolve_list(transfer, use, vectors, count, 0, &transfer->local);
	if (outcome != DONE || !use.length)
		return outcome;

	result_size = vectors[0].length * (is_matrix ? wqe.calc_rows : 1);
	result = take_scratch(transfer, (size_t)result_size + use.length);
	if (!result)
		return fail(transfer, IBV_WC_GENERAL_ERR, "out of memory");
	outcome = reach_vectors(transfer, inputs, result + result_size);
	if (outcome == DONE && is_matrix)
		outcome = multiply(transfer, &wqe, result, inputs);
	else if (outcome == DONE)
		calc_vectors(wqe.calc_op, wqe.calc_type, result, inputs, count, vectors[0].length);
	buffer_set(&transfer->local, result, result_size);
	return outcome;
}
