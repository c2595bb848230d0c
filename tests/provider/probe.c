/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Prints each device's name and the path of the provider that drives it. */
#include "rig/base.h"

#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdio.h>

int main(void)
{
	struct ibv_device **devices = MUST_GET(ibv_get_device_list(NULL));

	for (struct ibv_device **device = devices; *device; device++) {
		struct ibv_context *context = MUST_GET(ibv_open_device(*device));
		Dl_info info;

		REQUIRE(dladdr((void *)context->ops.post_send, &info),
			"post_send is in no library");
		printf("%s %s\n", ibv_get_device_name(*device), info.dli_fname);
		MUST(ibv_close_device(context));
	}
	ibv_free_device_list(devices);
	return 0;
}
