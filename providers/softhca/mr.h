/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory regions and memory windows. */
#ifndef SOFTHCA_MR_H
#define SOFTHCA_MR_H

#include "context.h"

struct ibv_mr *softhca_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			      int access);
#if SOFTHCA_HAVE_REG_MR_EX
struct ibv_mr *softhca_reg_mr_ex(struct ibv_pd *pd, struct ibv_mr_init_attr *attr);
#endif
int softhca_rereg_mr(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		     int access);
int softhca_dereg_mr(struct verbs_mr *mr);
int softhca_advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		      struct ibv_sge *ranges, uint32_t count);

struct ibv_mw *softhca_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int softhca_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);
int softhca_dealloc_mw(struct ibv_mw *mw);

#endif
