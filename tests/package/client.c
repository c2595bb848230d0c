/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A user's program, built against the installed library. It describes the first device. */
#include <infiniband/verbs_ext.h>

#include <inttypes.h>
#include <stdio.h>

int main(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = devices && devices[0] ? ibv_open_device(devices[0]) : NULL;
	struct ibvx_device_attr attr;
	uint64_t speed;

	if (!context || ibvx_query_port_speed(context, 1, &speed, NULL) ||
	    ibvx_query_device(context, &attr, sizeof(attr)))
		return 1;
	printf("speed %" PRIu64 ", %" PRIu32 " vectors\n", speed, attr.calc_caps.max_vector_count);
	ibv_close_device(context);
	ibv_free_device_list(devices);
	return 0;
}
