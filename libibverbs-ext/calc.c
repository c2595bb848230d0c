/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "private.h"

#include <softhca/provider_extras.h>
#include <softhca/rings.h>

static int post(struct ibv_qp *qp, const struct ibv_send_wr *wr,
		const struct softhca_calc_request *request, bool valid)
{
	KEEP_ERRNO;
	const struct softhca_extras *extras;

	if (!qp || !wr)
		return EINVAL;
	extras = softhca_find_extras(qp->context);
	if (!extras)
		return EOPNOTSUPP;
	return valid ? extras->post_calc(qp, wr, request) : EINVAL;
}

int ibvx_post_calc(struct ibv_qp *qp, const struct ibv_send_wr *wr, enum ibvx_calc_op op,
		   enum ibvx_calc_type type)
{
	const struct softhca_calc_request request = { .op = op, .type = type };

	return post(qp, wr, &request, request.op != SOFTHCA_CALC_MATRIX);
}

int ibvx_post_calc_matrix(struct ibv_qp *qp, const struct ibv_send_wr *wr, const uint8_t *matrix,
			  uint32_t rows)
{
	const struct softhca_calc_request request = {
		.op = SOFTHCA_CALC_MATRIX,
		.matrix = matrix,
		.rows = rows,
	};

	return post(qp, wr, &request, matrix != NULL);
}
