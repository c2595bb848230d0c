/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* ibv_post_send(). */
#include "sq.h"

static_assert(offsetof(struct softhca_send_wqe, calc_op) + sizeof(struct softhca_route) ==
		      offsetof(struct softhca_send_wqe, status),
	      "an old kernel's route fills the request's spare bytes");

int softhca_sq_refuse_state(struct softhca_qp *qp)
{
	static const char *const names[] = { "RESET", "INIT", "RTR" };
	enum ibv_qp_state state;

	if (!qp->sq.ring.shared)
		return sq_refuse(qp, EINVAL, "this %s QP has no send queue",
				 softhca_transport_name(qp->verbs.ibv.qp_type));
	state = qp_state(qp, &qp->sq.ring);
	return sq_refuse(qp, EINVAL, "a send cannot be posted in state %s; it needs RTS",
			 names[state < IBV_QPS_RTS ? state : IBV_QPS_RTR]);
}

static inline int set_inline_data(struct softhca_qp *qp, struct softhca_send_wqe *wqe,
				  const struct ibv_send_wr *wr)
{
	uint8_t *end = (uint8_t *)wqe->sge;
	int error = sq_check_sge_count(qp, wr->num_sge);
	uint64_t length = 0;

	if (unlikely(error))
		return error;
	for (int i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	error = wqe_set_inline(qp, wqe, length);
	if (unlikely(error))
		return error;
	for (int i = 0; i < wr->num_sge; i++)
		end = append_inline(end, (void *)(uintptr_t)wr->sg_list[i].addr,
				    wr->sg_list[i].length);
	return 0;
}

static int set_atomic_write(struct softhca_qp *qp, struct softhca_send_wqe *wqe,
			    const struct ibv_send_wr *wr)
{
	if (wr->num_sge != 1 || wr->sg_list[0].length != sizeof(uint64_t))
		return sq_refuse(qp, EINVAL, "ATOMIC_WRITE takes one SGE of %zu bytes",
				 sizeof(uint64_t));
	wqe_set_rdma(wqe, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
	wqe_set_atomic_write(wqe, (void *)(uintptr_t)wr->sg_list[0].addr);
	return 0;
}

static inline __attribute__((always_inline)) int fill(struct softhca_qp *qp,
						      const struct ibv_send_wr *wr)
{
	struct softhca_send_wqe *wqe = sq_next_slot(qp);
	enum ibv_qp_type type = qp->verbs.ibv.qp_type;
	int error = sq_reserve(qp, wr->opcode, wr->wr_id, wr->send_flags);

	if (!error && type == IBV_QPT_UD)
		error = wqe_set_ud(qp, wqe, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
				   wr->wr.ud.remote_qkey);
	if (unlikely(error))
		return error;
	if (type == IBV_QPT_XRC_SEND)
		wqe->xrc_srq_num = wr->qp_type.xrc.remote_srqn;
	wqe->imm_data = wr->imm_data;

	switch (wr->opcode) {
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
	case IBV_WR_RDMA_READ:
		wqe_set_rdma(wqe, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		wqe_set_atomic(wqe, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
			       wr->wr.atomic.compare_add, wr->wr.atomic.swap);
		break;
	case IBV_WR_ATOMIC_WRITE:
		return set_atomic_write(qp, wqe, wr);
	case IBV_WR_BIND_MW:
		return wqe_set_bind(qp, wqe, wr->bind_mw.mw, wr->bind_mw.rkey,
				    &wr->bind_mw.bind_info);
	case IBV_WR_LOCAL_INV:
		return 0;
	default:
		break;
	}
	if (wr->send_flags & IBV_SEND_INLINE)
		return set_inline_data(qp, wqe, wr);
	return wqe_set_sges(qp, wqe, wr->sg_list, wr->num_sge);
}

int softhca_sq_fill(struct softhca_qp *qp, const struct ibv_send_wr *wr)
{
	return fill(qp, wr);
}

int softhca_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct softhca_qp *qp = to_qp(ibv);
	struct ibv_send_wr *first = wr;
	int error = sq_begin(qp);
	int device_error;

	if (unlikely(error)) {
		sq_abort(qp);
		*bad_wr = first;
		return error;
	}
	for (; wr; wr = wr->next) {
		error = fill(qp, wr);
		if (unlikely(error)) {
			*bad_wr = wr;
			break;
		}
		sq_advance(qp);
	}
	device_error = sq_commit(qp);
	if (unlikely(device_error)) {
		*bad_wr = first;
		return device_error;
	}
	return error;
}
