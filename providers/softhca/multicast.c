/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "command.h"
#include "qp.h"

#include <string.h>

int softhca_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	struct ib_uverbs_attach_mcast cmd = { .qp_handle = qp->handle, .mlid = lid };

	memcpy(cmd.gid, gid, sizeof(cmd.gid));
	return softhca_execute(qp->context, COMMAND(ATTACH_MCAST, .request = IN(cmd)));
}

int softhca_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	struct ib_uverbs_detach_mcast cmd = { .qp_handle = qp->handle, .mlid = lid };

	memcpy(cmd.gid, gid, sizeof(cmd.gid));
	return softhca_execute_destroy(qp->context, COMMAND(DETACH_MCAST, .request = IN(cmd)));
}
