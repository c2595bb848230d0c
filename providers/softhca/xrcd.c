/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "command.h"
#include "pd.h"

#include <stdlib.h>

struct ibv_xrcd *softhca_open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	const uint32_t needed = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS;
	struct ib_uverbs_open_xrcd cmd = { .fd = attr->fd, .oflags = attr->oflags };
	struct ib_uverbs_open_xrcd_resp resp = { 0 };
	struct softhca_xrcd *xrcd;
	int error;

	if (attr->comp_mask != needed) {
		softhca_refuse(context, "open_xrcd",
			       attr->comp_mask & ~needed ? EOPNOTSUPP : EINVAL,
			       "comp_mask is %#x; it must name fd and oflags", attr->comp_mask);
		return NULL;
	}
	xrcd = calloc(1, sizeof(*xrcd));
	if (!xrcd)
		return NULL;
	error = softhca_execute(context,
				COMMAND(OPEN_XRCD, .request = IN(cmd), .response = OUT(resp)));
	if (error)
		return softhca_discard(xrcd, error);
	xrcd->ibv.context = context;
	xrcd->handle = resp.xrcd_handle;
	return &xrcd->ibv;
}

int softhca_close_xrcd(struct ibv_xrcd *ibv)
{
	struct ib_uverbs_close_xrcd cmd = { .xrcd_handle = xrcd_handle(ibv) };
	int error = softhca_execute_destroy(ibv->context, COMMAND(CLOSE_XRCD, .request = IN(cmd)));

	if (!error)
		free(container_of(ibv, struct softhca_xrcd, ibv));
	return error;
}
