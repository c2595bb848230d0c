/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* XRC domains, and the target queue pairs that belong to a domain rather than to a context. */
#ifndef EMULATOR_UVERBS_XRC_H
#define EMULATOR_UVERBS_XRC_H

#include "uverbs/qp.h"

/* The same for every XRCD that was opened from one file. */
uint32_t xrc_domain_id(const struct object *xrcd);

/* Makes call->created a hold on the target, which lives until its last hold goes. */
int xrc_hold(struct call *call, struct object *xrcd, struct qp *target);
struct qp *xrc_held_qp(struct object *hold);

/* Sends a target's event to everyone who holds it. */
void xrc_send_event(struct qp *target, uint32_t type);

#endif
