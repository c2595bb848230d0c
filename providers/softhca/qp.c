/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Creates and destroys queue pairs. */
#include "qp.h"

#include "cq.h"
#include "import.h"
#include "pd.h"

#include <stdlib.h>

static struct softhca_qp *alloc_qp(struct ibv_context *context, enum ibv_qp_type type,
				   void *qp_context)
{
	struct softhca_qp *qp = calloc(1, sizeof(*qp));

	if (!qp)
		return NULL;
	qp->verbs.ibv.context = context;
	qp->verbs.ibv.qp_type = type;
	qp->verbs.ibv.qp_context = qp_context;
	qp->verbs.ibv.state = IBV_QPS_RESET;
	pthread_mutex_init(&qp->verbs.ibv.mutex, NULL);
	pthread_cond_init(&qp->verbs.ibv.cond, NULL);
	qp->extension = to_context(context)->extension;
	return qp;
}

static void free_qp(struct softhca_qp *qp)
{
	for (uint32_t slot = 0; qp->sq.matrices && slot <= qp->sq.ring.mask; slot++)
		free(qp->sq.matrices[slot]);
	free(qp->sq.matrices);
	softhca_ring_unmap(&qp->sq.ring);
	softhca_ring_unmap(&qp->rq.ring);
	free(qp);
}

static int destroy_in_device(struct ibv_qp *ibv, struct ib_uverbs_destroy_qp_resp *resp)
{
	struct ib_uverbs_destroy_qp cmd = { .qp_handle = ibv->handle };

	return softhca_execute_destroy(
		ibv->context, COMMAND(DESTROY_QP, .request = IN(cmd), .response = OUT(*resp)));
}

static bool tracks_completions(const struct softhca_qp *qp)
{
	return qp->extension && qp->sq.ring.shared && qp->verbs.ibv.send_cq;
}

static int map_queues(struct softhca_qp *qp, const struct softhca_create_qp_resp *places,
		      const struct ibv_qp_cap *cap)
{
	struct ibv_qp *ibv = &qp->verbs.ibv;
	struct send_queue *sq = &qp->sq;
	size_t list_size = cap->max_send_sge * sizeof(struct softhca_sge);
	size_t data_size = list_size > cap->max_inline_data ? list_size : cap->max_inline_data;
	int error = softhca_rq_map(&qp->rq, ibv->context, &places->rq, cap->max_recv_wr,
				   cap->max_recv_sge);

	if (!error)
		error = softhca_ring_map(&sq->ring, ibv->context, &places->sq,
					 sizeof(struct softhca_send_wqe) + data_size);
	if (error)
		return error;
	sq->capacity = queue_capacity(ibv->context, &sq->ring, cap->max_send_wr);
	sq->max_sge = cap->max_send_sge;
	sq->max_inline = cap->max_inline_data;
	sq->opcodes = softhca_transport_opcodes(ibv->qp_type);
	sq->tail.key = ibv->qp_num;
	sq->lock.single_threaded = qp->rq.lock.single_threaded = pd_is_single_threaded(ibv->pd);
	return 0;
}

/* An XRC receive QP lives in an XRC domain, and has neither PD, queues nor CQs. */
static void encode_create(struct ib_uverbs_create_qp *cmd, const struct ibv_qp *ibv,
			  const struct ibv_qp_init_attr_ex *attr)
{
	bool receives = ibv->recv_cq;

	*cmd = (struct ib_uverbs_create_qp){
		.user_handle = (uintptr_t)ibv,
		.pd_handle = ibv->pd ? ibv->pd->handle : xrcd_handle(attr->xrcd),
		.send_cq_handle = ibv->send_cq ? ibv->send_cq->handle : 0,
		.recv_cq_handle = receives ? ibv->recv_cq->handle : 0,
		.srq_handle = ibv->srq ? ibv->srq->handle : 0,
		.max_send_wr = attr->cap.max_send_wr,
		.max_recv_wr = receives ? attr->cap.max_recv_wr : 0,
		.max_send_sge = attr->cap.max_send_sge,
		.max_recv_sge = receives ? attr->cap.max_recv_sge : 0,
		.max_inline_data = attr->cap.max_inline_data,
		.sq_sig_all = !!attr->sq_sig_all,
		.qp_type = ibv->qp_type,
		.is_srq = !!ibv->srq,
	};
}

static int create_in_device(struct softhca_qp *qp, struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp *ibv = &qp->verbs.ibv;
	struct ib_uverbs_create_qp cmd;
	struct ib_uverbs_create_qp_resp resp = { 0 };
	struct softhca_create_qp_resp driver = { 0 };
	int error;

	encode_create(&cmd, ibv, attr);
	if (to_context(ibv->context)->imported)
		error = softhca_imported_create_qp(ibv->context, &cmd, &resp, &driver);
	else
		error = softhca_execute(ibv->context, COMMAND(CREATE_QP, .request = IN(cmd),
							      .response = OUT(resp),
							      .driver_response = OUT(driver)));
	if (error)
		return error;
	ibv->handle = resp.qp_handle;
	ibv->qp_num = resp.qpn;
	attr->cap = (struct ibv_qp_cap){
		.max_send_wr = resp.max_send_wr,
		.max_recv_wr = resp.max_recv_wr,
		.max_send_sge = resp.max_send_sge,
		.max_recv_sge = resp.max_recv_sge,
		.max_inline_data = resp.max_inline_data,
	};
	error = map_queues(qp, &driver, &attr->cap);
	if (error)
		destroy_in_device(ibv, &(struct ib_uverbs_destroy_qp_resp){ 0 });
	return error;
}

static int check_features(struct ibv_context *context, const struct ibv_qp_init_attr_ex *attr)
{
	static const char verb[] = "create_qp";
	const uint32_t known = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD |
			       IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	const char *transport = softhca_transport_name(attr->qp_type);
	bool xrc = attr->qp_type == IBV_QPT_XRC_SEND || attr->qp_type == IBV_QPT_XRC_RECV;
	uint64_t send_ops = softhca_transport_send_ops(attr->qp_type);

	if (!transport || (xrc && !to_context(context)->extension)) {
		bool exists = transport || attr->qp_type == IBV_QPT_RAW_PACKET ||
			      attr->qp_type == IBV_QPT_DRIVER;

		return softhca_refuse(context, verb, exists ? EOPNOTSUPP : EINVAL,
				      "QP type %d is not supported", attr->qp_type);
	}
	if (attr->comp_mask & ~known)
		return softhca_refuse(context, verb, EOPNOTSUPP,
				      "comp_mask bits %#x are not supported",
				      attr->comp_mask & ~known);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS && attr->create_flags)
		return softhca_refuse(context, verb, EOPNOTSUPP,
				      "create_flags %#x are not supported", attr->create_flags);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS && attr->send_ops_flags & ~send_ops)
		return softhca_refuse(context, verb, EOPNOTSUPP, "%s lacks send_ops_flags %#llx",
				      transport,
				      (unsigned long long)(attr->send_ops_flags & ~send_ops));
	return 0;
}

static const char *missing_object(const struct ibv_qp_init_attr_ex *attr)
{
	if (attr->qp_type == IBV_QPT_XRC_RECV)
		return attr->comp_mask & IBV_QP_INIT_ATTR_XRCD && attr->xrcd ? NULL : "xrcd";
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd)
		return "pd";
	if (!attr->send_cq)
		return "send_cq";
	return attr->recv_cq || attr->qp_type == IBV_QPT_XRC_SEND ? NULL : "recv_cq";
}

static void link_objects(struct ibv_qp *ibv, const struct ibv_qp_init_attr_ex *attr)
{
	if (attr->qp_type == IBV_QPT_XRC_RECV)
		return;
	ibv->pd = attr->pd;
	ibv->send_cq = attr->send_cq;
	if (attr->qp_type == IBV_QPT_XRC_SEND)
		return;
	ibv->recv_cq = attr->recv_cq;
	ibv->srq = attr->srq;
}

struct ibv_qp *softhca_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	const char *missing = missing_object(attr);
	struct softhca_qp *qp;
	int error;

	if (check_features(context, attr))
		return NULL;
	if (missing) {
		softhca_refuse(context, "create_qp", EINVAL, "a QP of type %s needs %s",
			       softhca_transport_name(attr->qp_type), missing);
		return NULL;
	}
	qp = alloc_qp(context, attr->qp_type, attr->qp_context);
	if (!qp)
		return NULL;
	link_objects(&qp->verbs.ibv, attr);
	error = create_in_device(qp, attr);
	if (error) {
		free_qp(qp);
		errno = error;
		return NULL;
	}
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) {
		qp->verbs.flags = VERBS_QP_EXTENDED;
		softhca_qp_set_builders(&qp->verbs.ex);
	}
	if (tracks_completions(qp))
		softhca_cq_add_tail(attr->send_cq, &qp->sq.tail);
	qp->rq.freed_by_polling = qp->extension && qp->rq.ring.shared;
	qp->rq.tail.key = qp->verbs.ibv.qp_num + TAIL_OF_RECEIVES;
	if (qp->rq.freed_by_polling)
		softhca_cq_add_tail(attr->recv_cq, &qp->rq.tail);
	qp->parent_domain = softhca_pd_hold(qp->verbs.ibv.pd);
	/* An XRC receive QP does not use the PD, but librdmacm reads it back from here. */
	if (attr->comp_mask & IBV_QP_INIT_ATTR_PD)
		qp->verbs.ibv.pd = attr->pd;
	return &qp->verbs.ibv;
}

struct ibv_qp *softhca_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex full = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type,
		.sq_sig_all = attr->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *qp = softhca_create_qp_ex(pd->context, &full);

	attr->cap = full.cap;
	return qp;
}

struct ibv_qp *softhca_open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
	const uint32_t needed =
		IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE;
	uint32_t given = attr->comp_mask & ~IBV_QP_OPEN_ATTR_CONTEXT;
	struct ib_uverbs_open_qp cmd = { .qpn = attr->qp_num, .qp_type = attr->qp_type };
	struct ib_uverbs_create_qp_resp resp = { 0 };
	struct softhca_qp *qp;
	int error;

	if (given != needed || !attr->xrcd) {
		softhca_refuse(context, "open_qp", given & ~needed ? EOPNOTSUPP : EINVAL,
			       "comp_mask is %#x; qp_num, xrcd and qp_type are needed",
			       attr->comp_mask);
		return NULL;
	}
	qp = alloc_qp(context, attr->qp_type, given == attr->comp_mask ? NULL : attr->qp_context);
	if (!qp)
		return NULL;
	cmd.user_handle = (uintptr_t)&qp->verbs.ibv;
	cmd.pd_handle = xrcd_handle(attr->xrcd);
	error = softhca_execute(context,
				COMMAND(OPEN_QP, .request = IN(cmd), .response = OUT(resp)));
	if (error)
		return softhca_discard(qp, error);
	qp->verbs.ibv.handle = resp.qp_handle;
	qp->verbs.ibv.qp_num = attr->qp_num;
	qp->verbs.ibv.state = IBV_QPS_UNKNOWN;
	return &qp->verbs.ibv;
}

static void disown_completions(struct softhca_qp *qp, bool remove)
{
	struct ibv_qp *ibv = &qp->verbs.ibv;

	if (qp->extension && ibv->send_cq)
		softhca_cq_disown(ibv->send_cq, ibv->qp_num, remove);
	if (qp->extension && ibv->recv_cq && ibv->recv_cq != ibv->send_cq)
		softhca_cq_disown(ibv->recv_cq, ibv->qp_num, remove);
}

void softhca_qp_reset_queues(struct softhca_qp *qp)
{
	struct send_queue *sq = &qp->sq;

	disown_completions(qp, true);
	softhca_rq_reset(&qp->rq);
	if (!sq->ring.shared)
		return;
	softhca_lock(&sq->lock);
	sq->tail.index = qp->extension ? sq->ring.shared->producer : sq->ring.shared->consumer;
	softhca_unlock(&sq->lock);
}

int softhca_destroy_qp(struct ibv_qp *ibv)
{
	struct ib_uverbs_destroy_qp_resp resp = { 0 };
	struct softhca_qp *qp = to_qp(ibv);
	int error = destroy_in_device(ibv, &resp);

	if (error)
		return error;
	disown_completions(qp, false);
	if (tracks_completions(qp))
		softhca_cq_remove_tail(ibv->send_cq, &qp->sq.tail);
	if (qp->rq.freed_by_polling)
		softhca_cq_remove_tail(ibv->recv_cq, &qp->rq.tail);
	softhca_await_acks(&ibv->mutex, &ibv->cond, &ibv->events_completed, resp.events_reported);
	softhca_pd_put(qp->parent_domain);
	free_qp(qp);
	return 0;
}
