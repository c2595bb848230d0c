/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the provider offers to libibverbs-ext beyond the verbs. Not installed. */
#ifndef SOFTHCA_PROVIDER_EXTRAS_H
#define SOFTHCA_PROVIDER_EXTRAS_H

#include <infiniband/verbs.h>
#include <softhca/wire.h>

#define SOFTHCA_EXTRAS_SYMBOL "softhca_provider_extras"
#define SOFTHCA_EXTRAS_VERSION "SOFTHCA_1.0"

struct softhca_calc_request {
	uint32_t op;   /* enum ibvx_calc_op, or SOFTHCA_CALC_MATRIX */
	uint32_t type; /* enum ibvx_calc_type */
	const uint8_t *matrix;
	uint32_t rows;
};

/* Calls return 0 or a positive errno. Members are only ever appended. */
struct softhca_extras {
	size_t size;
	/* response_length ends before calc on a device without CALC. */
	int (*query_device)(struct ibv_context *context, struct softhca_query_device_resp *resp);
	/* Posts wr and the requests chained to it, each as this calculation. */
	int (*post_calc)(struct ibv_qp *qp, const struct ibv_send_wr *wr,
			 const struct softhca_calc_request *calc);
};

/* NULL if the context is not this provider's. */
const struct softhca_extras *softhca_provider_extras(struct ibv_context *context);

#endif
