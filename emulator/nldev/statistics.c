/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What "rdma statistic" shows: a port's hw_counters. No counter can be bound to an object. */
#include "nldev/query.h"

#include "sysfs/counters.h"

static void begin_port_reply(struct query *query)
{
	reply_begin_for_device(query, RDMA_NL_GET_OP(query->header.nlmsg_type));
	put_u32(query->outbox, RDMA_NLDEV_ATTR_PORT_INDEX, query->port);
}

/* Each counter's name, with its value or else its index. */
static int reply_counters(struct query *query, bool with_values)
{
	struct outbox *out = query->outbox;
	uint64_t values[PORT_COUNTER_COUNT];
	int error = query_find_port(query);
	size_t table;

	if (error)
		return error;
	uverbs_read_counters(query->device_number, query->port, values);
	begin_port_reply(query);
	table = begin_nest(out, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS | NLA_F_NESTED);
	for (uint32_t i = 0; hw_counters[i].name; i++) {
		size_t entry = begin_nest(out, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY | NLA_F_NESTED);

		put_string(out, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, hw_counters[i].name);
		if (with_values)
			put_u64(out, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE,
				values[hw_counters[i].source]);
		else
			put_u32(out, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX, i);
		end_nest(out, entry);
	}
	end_nest(out, table);
	outbox_end_message(out);
	return 0;
}

static int get_binding_mode(struct query *query)
{
	int error = query_require(query, RDMA_NLDEV_ATTR_STAT_MODE, "STAT_MODE");

	if (!error)
		error = query_find_port(query);
	if (error)
		return error;
	begin_port_reply(query);
	put_u32(query->outbox, RDMA_NLDEV_ATTR_STAT_MODE, RDMA_COUNTER_MODE_NONE);
	outbox_end_message(query->outbox);
	return 0;
}

static int check_object_kind(struct query *query)
{
	uint32_t kind = query_u32(query, RDMA_NLDEV_ATTR_STAT_RES);

	if (kind == RDMA_NLDEV_ATTR_RES_QP || kind == RDMA_NLDEV_ATTR_RES_MR)
		return query_find_device(query);
	return refuse(query->request, EINVAL, "only QPs and MRs have statistics");
}

int get_statistics(struct query *query)
{
	int error;

	if (!query->attributes[RDMA_NLDEV_ATTR_STAT_RES])
		return reply_counters(query, true);
	error = check_object_kind(query);
	if (error)
		return error;
	if (query_u32(query, RDMA_NLDEV_ATTR_STAT_RES) == RDMA_NLDEV_ATTR_RES_MR ||
	    query->attributes[RDMA_NLDEV_ATTR_STAT_COUNTER_ID])
		return refuse(query->request, ENOENT, "no object has counters of its own");
	return get_binding_mode(query);
}

int dump_statistics(struct query *query)
{
	int error = query_require(query, RDMA_NLDEV_ATTR_STAT_RES, "STAT_RES");

	return error ? error : check_object_kind(query);
}

int get_statistics_status(struct query *query)
{
	return reply_counters(query, false);
}
