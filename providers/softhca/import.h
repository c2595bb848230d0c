/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Objects shared with another user of the same command descriptor, through ibv_import_device(). */
#ifndef SOFTHCA_IMPORT_H
#define SOFTHCA_IMPORT_H

#include "command.h"

struct ibv_pd *softhca_import_pd(struct ibv_context *context, uint32_t handle);
void softhca_unimport_pd(struct ibv_pd *pd);
struct ibv_mr *softhca_import_mr(struct ibv_pd *pd, uint32_t handle);
void softhca_unimport_mr(struct ibv_mr *mr);

/*
 * A write command sends a new queue's events to the descriptor's first owner. These do the same
 * work with the ioctl methods, which can name an imported context's own async fd.
 */
int softhca_imported_create_cq(struct ibv_context *context,
			       const struct ib_uverbs_ex_create_cq *cmd,
			       struct ib_uverbs_create_cq_resp *resp,
			       struct softhca_cq_resp *driver);
int softhca_imported_create_srq(struct ibv_context *context,
				const struct ib_uverbs_create_xsrq *cmd,
				struct ib_uverbs_create_srq_resp *resp,
				struct softhca_create_srq_resp *driver);
int softhca_imported_create_qp(struct ibv_context *context, const struct ib_uverbs_create_qp *cmd,
			       struct ib_uverbs_create_qp_resp *resp,
			       struct softhca_create_qp_resp *driver);

#endif
