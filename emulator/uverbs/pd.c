/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Protection domains, which are nothing but an id that other objects carry. */
#include "uverbs/command.h"

const struct object_type pd_type = { "PD", sizeof(struct object), NULL };

static int alloc_pd(struct call *call)
{
	struct ib_uverbs_alloc_pd_resp *response = call->out;
	int error = object_create(call, OBJECT_PD);

	if (!error)
		response->pd_handle = object_handle(call->created);
	return error;
}

static const struct command commands[] = {
	{ LEGACY(ALLOC_PD), "alloc_pd", alloc_pd, REQUEST(alloc_pd), RESPONSE(alloc_pd_resp),
	  .flags = COMMAND_DRIVER_DATA },
	{ LEGACY(DEALLOC_PD), "dealloc_pd", handle_destroy, REQUEST(dealloc_pd),
	  .flags = COMMAND_DESTROYS, ACTS_ON(PD, dealloc_pd, pd_handle) },
	{ 0 },
};

static const struct method methods[] = {
	{ METHOD(PD, PD_DESTROY), "dealloc_pd", handle_destroy, .flags = COMMAND_DESTROYS,
	  .attributes = { [UVERBS_ATTR_DESTROY_PD_HANDLE] = OBJECT(MANDATORY, PD) } },
	{ 0 },
};

const struct interface pd_interface = { commands, methods };
