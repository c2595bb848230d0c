/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Shared receive queues. */
#ifndef SOFTHCA_SRQ_H
#define SOFTHCA_SRQ_H

#include "rq.h"

struct softhca_srq {
	struct ibv_srq ibv;
	struct recv_queue rq;
	uint32_t number;
	enum ibv_srq_type type;
	struct ibv_pd *parent_domain;
};

static inline struct softhca_srq *to_srq(struct ibv_srq *srq)
{
	return container_of(srq, struct softhca_srq, ibv);
}

struct ibv_srq *softhca_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
struct ibv_srq *softhca_create_srq_ex(struct ibv_context *context,
				      struct ibv_srq_init_attr_ex *attr);
int softhca_modify_srq(struct ibv_srq *ibv, struct ibv_srq_attr *attr, int mask);
int softhca_query_srq(struct ibv_srq *ibv, struct ibv_srq_attr *attr);
int softhca_get_srq_num(struct ibv_srq *ibv, uint32_t *number);
int softhca_destroy_srq(struct ibv_srq *ibv);
int softhca_post_srq_recv(struct ibv_srq *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

#endif
