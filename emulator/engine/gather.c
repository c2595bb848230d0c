/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads a send request from its ring, and makes the checks that need no peer. */
#include "engine/transfer.h"

#include <inttypes.h>

#define RELIABLE (1 << IBV_QPT_RC | 1 << IBV_QPT_XRC_SEND)
#define CONNECTED (RELIABLE | 1 << IBV_QPT_UC)
#define EVERY_TRANSPORT (CONNECTED | 1 << IBV_QPT_UD)

#define OPERATION(name, flags, wc_opcode, transports) \
	[IBV_WR_##name] = { #name, flags, IBV_WC_##wc_opcode, transports }

static const struct operation operations[] = {
	OPERATION(SEND, OP_SENDS, SEND, EVERY_TRANSPORT),
	OPERATION(SEND_WITH_IMM, OP_SENDS | OP_IMMEDIATE, SEND, EVERY_TRANSPORT),
	OPERATION(SEND_WITH_INV, OP_SENDS | OP_INVALIDATES, SEND, CONNECTED),
	OPERATION(RDMA_WRITE, OP_WRITES, RDMA_WRITE, CONNECTED),
	OPERATION(RDMA_WRITE_WITH_IMM, OP_WRITES | OP_IMMEDIATE, RDMA_WRITE, CONNECTED),
	OPERATION(RDMA_READ, OP_READS, RDMA_READ, RELIABLE),
	OPERATION(ATOMIC_CMP_AND_SWP, OP_ATOMIC, COMP_SWAP, RELIABLE),
	OPERATION(ATOMIC_FETCH_AND_ADD, OP_ATOMIC, FETCH_ADD, RELIABLE),
	OPERATION(LOCAL_INV, OP_LOCAL | OP_INVALIDATES, LOCAL_INV, CONNECTED),
	OPERATION(BIND_MW, OP_LOCAL, BIND_MW, CONNECTED),
	[SOFTHCA_WR_ATOMIC_WRITE] = { "ATOMIC_WRITE", OP_WRITES, SOFTHCA_WC_ATOMIC_WRITE,
				      RELIABLE },
};

const struct operation *operation_of(uint32_t opcode)
{
	static const struct operation unknown = { .name = "a request" };
	bool known =
		opcode < sizeof(operations) / sizeof(operations[0]) && operations[opcode].flags;

	return known ? &operations[opcode] : &unknown;
}

static enum outcome gather_inline(struct transfer *transfer, uint32_t length)
{
	if (length > transfer->qp->max_inline)
		return fail(transfer, IBV_WC_LOC_LEN_ERR,
			    "it has %u bytes of inline data; max_inline_data is %u", length,
			    transfer->qp->max_inline);
	buffer_set(&transfer->local, transfer->request.slot->sge, length);
	return DONE;
}

static enum outcome gather_list(struct transfer *transfer, uint32_t count)
{
	const struct qp_entry *qp = transfer->qp;
	unsigned int flags = transfer->operation->flags;
	struct softhca_sge list[MODEL_MAX_SGE];
	struct key_use use = {
		.pd = qp->pd,
		.access = flags & (OP_READS | OP_ATOMIC) ? IBV_ACCESS_LOCAL_WRITE : 0,
		.what = "local buffer",
		.status = IBV_WC_LOC_PROT_ERR,
	};
	uint64_t length;

	if (count > qp->max_send_sge)
		return fail(transfer, IBV_WC_LOC_QP_OP_ERR, "it has %u SGEs; max_send_sge is %u",
			    count, qp->max_send_sge);
	if (flags & OP_READS && count > qp->max_read_sge)
		return fail(transfer, IBV_WC_LOC_QP_OP_ERR, "it has %u SGEs; max_sge_rd is %u",
			    count, qp->max_read_sge);
	length = sge_list_read(list, transfer->request.slot->sge, count);
	if (qp->extension && transfer->request.slot->calc_op)
		return calculate(transfer, list, count);
	if (length > MAX_MESSAGE_SIZE)
		return fail(transfer, IBV_WC_LOC_LEN_ERR,
			    "it has %" PRIu64 " bytes; max_msg_sz is %u", length, MAX_MESSAGE_SIZE);
	if (flags & OP_ATOMIC && length < sizeof(uint64_t))
		return fail(transfer, IBV_WC_LOC_LEN_ERR,
			    "its buffer has %" PRIu64 " bytes; an atomic returns 8", length);
	use.length = flags & OP_ATOMIC ? sizeof(uint64_t) : (uint32_t)length;
	return keys_resolve_list(transfer, use, list, count, 0, &transfer->local);
}

enum outcome gather(struct transfer *transfer, const struct softhca_send_wqe *slot)
{
	const volatile struct softhca_send_wqe *wqe = slot;
	struct send_request *request = &transfer->request;
	const struct qp_entry *qp = transfer->qp;
	unsigned int flags;

	request->slot = slot;
	request->wr_id = wqe->wr_id;
	request->opcode = wqe->opcode;
	request->flags = wqe->send_flags;
	request->imm_data = wqe->imm_data;
	transfer->operation = operation_of(request->opcode);
	flags = transfer->operation->flags;
	request->remote_addr = wqe->rdma.remote_addr;
	request->rkey = flags & OP_ATOMIC ? wqe->atomic.rkey : wqe->rdma.rkey;

	if (!(transfer->operation->transports & 1U << qp->type))
		return fail(transfer, IBV_WC_LOC_QP_OP_ERR, "%s queue pairs have no opcode %u",
			    qp_type_name(qp->type), request->opcode);
	if (flags & OP_LOCAL) {
		buffer_set(&transfer->local, NULL, 0);
		return DONE;
	}
	if (flags & (OP_READS | OP_ATOMIC)) {
		if (request->flags & IBV_SEND_INLINE)
			return fail(transfer, IBV_WC_LOC_QP_OP_ERR,
				    "IBV_SEND_INLINE is only for sends and writes");
		if (!qp->max_rd_atomic)
			return fail(
				transfer, IBV_WC_LOC_QP_OP_ERR,
				"the QP's max_rd_atomic is 0, so it may start no reads or atomics");
	}
	if (request->opcode == SOFTHCA_WR_ATOMIC_WRITE) {
		buffer_set(&transfer->local, slot->sge, sizeof(uint64_t));
		return DONE;
	}
	if (request->flags & IBV_SEND_INLINE)
		return gather_inline(transfer, wqe->dma.length);
	return gather_list(transfer, wqe->dma.num_sge);
}
