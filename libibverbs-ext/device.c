/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "cap_flags.h"
#include "private.h"

#include <softhca/provider_extras.h>
#include <string.h>

#define END_OF(member) \
	(offsetof(struct ibvx_device_attr, member) + sizeof((struct ibvx_device_attr){ 0 }.member))

const char *ibvx_device_cap_name(unsigned int bit)
{
	return bit < SOFTHCA_CAP_BITS ? softhca_device_cap_names[bit] : NULL;
}

const char *ibvx_port_cap_name(unsigned int bit)
{
	return bit < SOFTHCA_CAP_BITS ? softhca_port_cap_names[bit] : NULL;
}

static int add_cap_flags(struct ibv_context *ctx, struct ibvx_device_attr *attr)
{
	struct ibv_device_attr_ex device;
	int error = ibv_query_device_ex(ctx, NULL, &device);

	if (error)
		return error;
	/* A kernel without the extended query leaves the wide mask zero. */
	attr->cap_flags = device.device_cap_flags_ex | device.orig_attr.device_cap_flags;
	attr->response_length = END_OF(cap_flags);
	return 0;
}

static int add_calc_caps(struct ibv_context *ctx, struct ibvx_device_attr *attr)
{
	const struct softhca_extras *extras = softhca_find_extras(ctx);
	struct softhca_query_device_resp response = { 0 };
	int error = extras ? extras->query_device(ctx, &response) : 0;

	if (error && !is_unsupported(error))
		return error;
	if (error || response.response_length < offsetof(struct softhca_query_device_resp, calc) +
							sizeof(response.calc))
		return 0;
	attr->calc_caps = (struct ibvx_calc_caps){
		.calc_matrix = response.calc.calc_matrix,
		.max_vector_count = response.calc.max_vector_count,
		.max_chunk_size = response.calc.max_chunk_size,
		.op_cap = response.calc.op_cap,
	};
	attr->response_length = END_OF(calc_caps);
	return 0;
}

int ibvx_query_device(struct ibv_context *ctx, struct ibvx_device_attr *attr, size_t attr_size)
{
	KEEP_ERRNO;
	struct ibvx_device_attr found = { .response_length = END_OF(response_length) };
	int error = 0;

	if (!ctx || !attr || attr_size < END_OF(response_length))
		return EINVAL;
	if (attr_size >= END_OF(reserved))
		found.response_length = END_OF(reserved);
	if (attr_size >= END_OF(cap_flags))
		error = add_cap_flags(ctx, &found);
	if (!error && attr_size >= END_OF(calc_caps))
		error = add_calc_caps(ctx, &found);
	if (error)
		return error;
	memset(attr, 0, attr_size);
	memcpy(attr, &found, found.response_length);
	return 0;
}
