/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The ibv_cq_ex iterator. It copies each completion out, so the ring is never locked for long. */
#include "clock.h"
#include "cq.h"

static struct softhca_cq *cq_of(struct ibv_cq_ex *ex)
{
	return container_of(ex, struct softhca_cq, ex);
}

static int next_poll(struct ibv_cq_ex *ex)
{
	struct softhca_cq *cq = cq_of(ex);

	if (!softhca_cq_advance(cq))
		return ENOENT;
	ex->status = cq->cursor.status;
	ex->wr_id = cq->cursor.wr_id;
	return 0;
}

static void end_poll(struct ibv_cq_ex *ex)
{
	softhca_unlock(&cq_of(ex)->cursor_lock);
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	int error;

	if (unlikely(attr && attr->comp_mask))
		return softhca_refuse(ex->context, "start_poll", EINVAL,
				      "CQ %u: comp_mask %#x is not 0", ex->handle, attr->comp_mask);
	softhca_lock(&cq_of(ex)->cursor_lock);
	error = next_poll(ex);
	if (error)
		end_poll(ex);
	return error;
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->cursor.opcode;
}

static uint32_t read_vendor_err(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->cursor.vendor_err;
}

static uint32_t read_byte_len(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->cursor.byte_len;
}

static __be32 read_imm_data(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->cursor.imm_data;
}

static uint32_t read_qp_num(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->cursor.qp_num;
}

static uint32_t read_src_qp(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->cursor.src_qp;
}

static unsigned int read_wc_flags(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->cursor.wc_flags;
}

static uint32_t read_slid(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->cursor.slid;
}

static uint8_t read_sl(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->cursor.sl;
}

static uint8_t read_dlid_path_bits(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->cursor.dlid_path_bits;
}

static uint64_t read_completion_ts(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->cursor_timestamp;
}

static uint64_t read_completion_wallclock_ns(struct ibv_cq_ex *ex)
{
	uint64_t age = softhca_clock_ns(CLOCK_MONOTONIC) - read_completion_ts(ex);

	return softhca_clock_ns(CLOCK_REALTIME) - age;
}

void softhca_cq_set_iterator(struct ibv_cq_ex *ex)
{
	ex->start_poll = start_poll;
	ex->next_poll = next_poll;
	ex->end_poll = end_poll;
	ex->read_opcode = read_opcode;
	ex->read_vendor_err = read_vendor_err;
	ex->read_byte_len = read_byte_len;
	ex->read_imm_data = read_imm_data;
	ex->read_qp_num = read_qp_num;
	ex->read_src_qp = read_src_qp;
	ex->read_wc_flags = read_wc_flags;
	ex->read_slid = read_slid;
	ex->read_sl = read_sl;
	ex->read_dlid_path_bits = read_dlid_path_bits;
	ex->read_completion_ts = read_completion_ts;
	ex->read_completion_wallclock_ns = read_completion_wallclock_ns;
}
