/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a device and its ports are. */
#ifndef SOFTHCA_QUERY_H
#define SOFTHCA_QUERY_H

#include "context.h"

int softhca_query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			 struct ibv_device_attr_ex *attr, size_t attr_size);
/* The extension's part of the device query. Without the extension it holds only its length. */
int softhca_query_device_private(struct ibv_context *context,
				 struct softhca_query_device_resp *resp);
int softhca_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr);
int softhca_query_port_speed(struct ibv_context *context, uint32_t port, uint64_t *speed);
int softhca_query_rt_values(struct ibv_context *context, struct ibv_values_ex *values);

#endif
