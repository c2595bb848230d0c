/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Changes and reads a queue pair's attributes. The device knows the rules. */
#include "command.h"
#include "qp.h"

#include <string.h>

/* The attributes that the basic commands can carry. */
#define BASIC_ATTRIBUTES (IBV_QP_RATE_LIMIT - 1)

static struct ib_uverbs_qp_dest encode_path(const struct ibv_ah_attr *attr)
{
	struct ib_uverbs_qp_dest path = {
		.flow_label = attr->grh.flow_label,
		.sgid_index = attr->grh.sgid_index,
		.hop_limit = attr->grh.hop_limit,
		.traffic_class = attr->grh.traffic_class,
		.dlid = attr->dlid,
		.sl = attr->sl,
		.src_path_bits = attr->src_path_bits,
		.static_rate = attr->static_rate,
		.is_global = attr->is_global,
		.port_num = attr->port_num,
	};

	memcpy(path.dgid, &attr->grh.dgid, sizeof(path.dgid));
	return path;
}

static struct ibv_ah_attr decode_path(const struct ib_uverbs_qp_dest *path)
{
	struct ibv_ah_attr attr = {
		.grh.flow_label = path->flow_label,
		.grh.sgid_index = path->sgid_index,
		.grh.hop_limit = path->hop_limit,
		.grh.traffic_class = path->traffic_class,
		.dlid = path->dlid,
		.sl = path->sl,
		.src_path_bits = path->src_path_bits,
		.static_rate = path->static_rate,
		.is_global = path->is_global,
		.port_num = path->port_num,
	};

	memcpy(&attr.grh.dgid, path->dgid, sizeof(path->dgid));
	return attr;
}

/* The program need not have initialised a member that the mask leaves out. */
static struct ib_uverbs_modify_qp encode_modify(const struct ibv_qp_attr *attr, int mask)
{
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a designator cannot have any. */
#define MEMBER(name, bit) .name = (mask & IBV_QP_##bit ? attr->name : 0)
	struct ib_uverbs_modify_qp cmd = {
		.attr_mask = mask,
		MEMBER(qp_state, STATE),
		MEMBER(cur_qp_state, CUR_STATE),
		MEMBER(en_sqd_async_notify, EN_SQD_ASYNC_NOTIFY),
		MEMBER(qp_access_flags, ACCESS_FLAGS),
		MEMBER(pkey_index, PKEY_INDEX),
		MEMBER(port_num, PORT),
		MEMBER(qkey, QKEY),
		MEMBER(path_mtu, PATH_MTU),
		MEMBER(timeout, TIMEOUT),
		MEMBER(retry_cnt, RETRY_CNT),
		MEMBER(rnr_retry, RNR_RETRY),
		MEMBER(rq_psn, RQ_PSN),
		MEMBER(max_rd_atomic, MAX_QP_RD_ATOMIC),
		MEMBER(alt_pkey_index, ALT_PATH),
		MEMBER(alt_port_num, ALT_PATH),
		MEMBER(alt_timeout, ALT_PATH),
		MEMBER(min_rnr_timer, MIN_RNR_TIMER),
		MEMBER(sq_psn, SQ_PSN),
		MEMBER(max_dest_rd_atomic, MAX_DEST_RD_ATOMIC),
		MEMBER(path_mig_state, PATH_MIG_STATE),
		MEMBER(dest_qp_num, DEST_QPN),
	};
#undef MEMBER

	if (mask & IBV_QP_AV)
		cmd.dest = encode_path(&attr->ah_attr);
	if (mask & IBV_QP_ALT_PATH)
		cmd.alt_dest = encode_path(&attr->alt_ah_attr);
	return cmd;
}

int softhca_modify_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask)
{
	struct ib_uverbs_modify_qp cmd = encode_modify(attr, mask);
	int error;

	if (mask & ~BASIC_ATTRIBUTES)
		return qp_refuse(to_qp(ibv), "modify_qp", EOPNOTSUPP,
				 "attr_mask bits %#x are not supported", mask & ~BASIC_ATTRIBUTES);
	cmd.qp_handle = ibv->handle;
	error = softhca_execute(ibv->context, COMMAND(MODIFY_QP, .request = IN(cmd)));
	if (!error && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET)
		softhca_qp_reset_queues(to_qp(ibv));
	return error;
}

static void decode_query(struct ibv_qp_attr *attr, const struct ib_uverbs_query_qp_resp *resp)
{
	attr->qkey = resp->qkey;
	attr->rq_psn = resp->rq_psn;
	attr->sq_psn = resp->sq_psn;
	attr->dest_qp_num = resp->dest_qp_num;
	attr->qp_access_flags = resp->qp_access_flags;
	attr->pkey_index = resp->pkey_index;
	attr->alt_pkey_index = resp->alt_pkey_index;
	attr->qp_state = resp->qp_state;
	attr->cur_qp_state = resp->cur_qp_state;
	attr->path_mtu = resp->path_mtu;
	attr->path_mig_state = resp->path_mig_state;
	attr->max_rd_atomic = resp->max_rd_atomic;
	attr->max_dest_rd_atomic = resp->max_dest_rd_atomic;
	attr->min_rnr_timer = resp->min_rnr_timer;
	attr->port_num = resp->port_num;
	attr->timeout = resp->timeout;
	attr->retry_cnt = resp->retry_cnt;
	attr->rnr_retry = resp->rnr_retry;
	attr->alt_port_num = resp->alt_port_num;
	attr->alt_timeout = resp->alt_timeout;
	attr->sq_draining = resp->sq_draining;
	attr->cap.max_send_wr = resp->max_send_wr;
	attr->cap.max_recv_wr = resp->max_recv_wr;
	attr->cap.max_send_sge = resp->max_send_sge;
	attr->cap.max_recv_sge = resp->max_recv_sge;
	attr->cap.max_inline_data = resp->max_inline_data;
	attr->ah_attr = decode_path(&resp->dest);
	attr->alt_ah_attr = decode_path(&resp->alt_dest);
}

int softhca_query_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask,
		     struct ibv_qp_init_attr *init)
{
	struct ib_uverbs_query_qp cmd = { .qp_handle = ibv->handle, .attr_mask = mask };
	struct ib_uverbs_query_qp_resp resp = { 0 };
	int error;

	if (mask & ~BASIC_ATTRIBUTES)
		return qp_refuse(to_qp(ibv), "query_qp", EOPNOTSUPP,
				 "attr_mask bits %#x are not supported", mask & ~BASIC_ATTRIBUTES);
	error = softhca_execute(ibv->context,
				COMMAND(QUERY_QP, .request = IN(cmd), .response = OUT(resp)));
	if (error)
		return error;
	decode_query(attr, &resp);
	*init = (struct ibv_qp_init_attr){
		.qp_context = ibv->qp_context,
		.send_cq = ibv->send_cq,
		.recv_cq = ibv->recv_cq,
		.srq = ibv->srq,
		.cap = attr->cap,
		.qp_type = ibv->qp_type,
		.sq_sig_all = resp.sq_sig_all,
	};
	return 0;
}
