/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "command.h"
#include "mr.h"
#include "qp.h"

#include <stdlib.h>

struct ibv_mw *softhca_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct ib_uverbs_alloc_mw cmd = { .pd_handle = pd->handle, .mw_type = type };
	struct ib_uverbs_alloc_mw_resp resp = { 0 };
	struct ibv_mw *mw = malloc(sizeof(*mw));
	int error;

	if (!mw)
		return NULL;
	error = softhca_execute(pd->context,
				COMMAND(ALLOC_MW, .request = IN(cmd), .response = OUT(resp)));
	if (error)
		return softhca_discard(mw, error);
	*mw = (struct ibv_mw){
		.context = pd->context,
		.pd = pd,
		.rkey = resp.rkey,
		.handle = resp.mw_handle,
		.type = type,
	};
	return mw;
}

int softhca_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ibv_send_wr wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw = { .mw = mw,
			     .rkey = ibv_inc_rkey(mw->rkey),
			     .bind_info = bind->bind_info },
	};
	struct ibv_send_wr *bad;
	int error;

	if (bind->bind_info.mw_access_flags & IBV_ACCESS_ZERO_BASED)
		return softhca_refuse(qp->context, "bind_mw", EINVAL,
				      "rkey %#x: a window of type 1 cannot be zero-based",
				      mw->rkey);
	error = softhca_post_send(qp, &wr, &bad);
	if (!error)
		mw->rkey = wr.bind_mw.rkey;
	return error;
}

int softhca_dealloc_mw(struct ibv_mw *mw)
{
	struct ib_uverbs_dealloc_mw cmd = { .mw_handle = mw->handle };
	int error = softhca_execute_destroy(mw->context, COMMAND(DEALLOC_MW, .request = IN(cmd)));

	if (!error)
		free(mw);
	return error;
}
