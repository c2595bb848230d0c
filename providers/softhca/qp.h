/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Queue pairs. */
#ifndef SOFTHCA_QP_H
#define SOFTHCA_QP_H

#include "rq.h"
#include "tails.h"

struct send_queue {
	struct ring ring;
	struct softhca_lock lock;
	uint32_t head; /* under the lock: the next slot to fill, ahead of the ring's producer */
	uint32_t capacity;
	uint32_t max_sge;
	uint32_t max_inline;
	uint32_t opcodes; /* a bit for each that the transport has */
	struct tail tail;
	uint8_t **matrices; /* by slot: our copy of a calculation's coefficients */
};

/* From ibv_wr_start() to ibv_wr_complete(). */
struct wr_batch {
	struct softhca_send_wqe *wqe; /* the latest request, or NULL once there is an error */
	bool needs_destination;
	int error;
};

struct softhca_qp {
	struct verbs_qp verbs;
	bool extension;
	struct send_queue sq;
	struct wr_batch batch;
	struct recv_queue rq;
	struct ibv_pd *parent_domain;
};

static inline struct softhca_qp *to_qp(struct ibv_qp *qp)
{
	return container_of(qp, struct softhca_qp, verbs.ibv);
}

/* An emulator says it in the QP's rings. Of a kernel's QP only the last change is known. */
static inline enum ibv_qp_state qp_state(const struct softhca_qp *qp, const struct ring *ring)
{
	if (qp->extension)
		return atomic_load_explicit(&ring->shared->qp_state, memory_order_relaxed);
	return qp->verbs.ibv.state;
}

/* Takes at least one argument after the format. */
#define qp_refuse(qp, verb, error, format, ...)                                 \
	softhca_refuse((qp)->verbs.ibv.context, verb, error, "QP %#x: " format, \
		       (qp)->verbs.ibv.qp_num, __VA_ARGS__)

struct ibv_qp *softhca_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
struct ibv_qp *softhca_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
struct ibv_qp *softhca_open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr);
int softhca_modify_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask);
int softhca_query_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask,
		     struct ibv_qp_init_attr *init);
int softhca_destroy_qp(struct ibv_qp *ibv);

/* After the device has reset the QP. */
void softhca_qp_reset_queues(struct softhca_qp *qp);

int softhca_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
int softhca_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);

int softhca_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int softhca_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
void softhca_qp_set_builders(struct ibv_qp_ex *ex);

/* The work request opcodes of a transport, a bit for each. */
uint32_t softhca_transport_opcodes(enum ibv_qp_type type);
/* The same as a mask of enum ibv_qp_create_send_ops_flags. */
uint64_t softhca_transport_send_ops(enum ibv_qp_type type);
const char *softhca_transport_name(enum ibv_qp_type type);
const char *softhca_opcode_name(uint32_t opcode);

#endif
