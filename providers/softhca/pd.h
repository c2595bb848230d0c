/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Protection, parent, thread and XRC domains. */
#ifndef SOFTHCA_PD_H
#define SOFTHCA_PD_H

#include "context.h"

struct softhca_td {
	struct ibv_td ibv;
	atomic_uint users;
};

/* A parent domain exists only here: to the device it is the protection domain that it wraps. */
struct softhca_pd {
	struct ibv_pd ibv;
	struct softhca_pd *wrapped; /* in a parent domain */
	struct softhca_td *td;
	atomic_uint users; /* the queues of a parent domain, or the parent domains of a PD */
};

struct softhca_xrcd {
	struct ibv_xrcd ibv;
	uint32_t handle;
};

static inline struct softhca_pd *to_pd(struct ibv_pd *pd)
{
	return container_of(pd, struct softhca_pd, ibv);
}

static inline uint32_t xrcd_handle(struct ibv_xrcd *xrcd)
{
	return container_of(xrcd, struct softhca_xrcd, ibv)->handle;
}

/* Whether only one thread at a time uses the domain's queues. */
static inline bool pd_is_single_threaded(struct ibv_pd *pd)
{
	return pd && to_pd(pd)->td;
}

/*
 * Counts a queue of a parent domain, and returns what to give to softhca_pd_put(). The device
 * counts for a plain PD, which may be unimported, and so freed, before its queues go.
 */
struct ibv_pd *softhca_pd_hold(struct ibv_pd *pd);
void softhca_pd_put(struct ibv_pd *parent_domain);

struct ibv_pd *softhca_alloc_pd(struct ibv_context *context);
struct ibv_pd *softhca_alloc_parent_domain(struct ibv_context *context,
					   struct ibv_parent_domain_init_attr *attr);
int softhca_dealloc_pd(struct ibv_pd *ibv);
struct ibv_td *softhca_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr);
int softhca_dealloc_td(struct ibv_td *ibv);
struct ibv_xrcd *softhca_open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr);
int softhca_close_xrcd(struct ibv_xrcd *ibv);

#endif
