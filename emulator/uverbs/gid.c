/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The GID table's two ioctl methods. */
#include "uverbs/command.h"

#include <inttypes.h>
#include <string.h>

static struct ib_uverbs_gid_entry describe_gid(const struct model_gid *gid, uint32_t port,
					       uint32_t index)
{
	struct ib_uverbs_gid_entry entry = {
		.gid_index = index,
		.port_num = port,
		.gid_type = gid->type,
		.netdev_ifindex = *gid->netdev ? model_netdev_index(live_model, gid->netdev) : 0,
	};

	memcpy(entry.gid, gid->raw, sizeof(entry.gid));
	return entry;
}

static int check_no_flags(struct call *call, unsigned int id)
{
	return attribute_value(call, id) ? refuse_call(call, EINVAL, "its flags must be 0") : 0;
}

static int query_gid_entry(struct call *call)
{
	uint64_t number = attribute_value(call, UVERBS_ATTR_QUERY_GID_ENTRY_PORT);
	uint64_t index = attribute_value(call, UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX);
	int error = check_no_flags(call, UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS);
	const struct model_port *port;
	struct ib_uverbs_gid_entry entry;

	if (!error)
		error = call_check_port(call, number);
	if (!error)
		error = verb_fault(call, "query_gid", (uint32_t)number, 0);
	if (error)
		return error;
	port = model_port_of(call->context->device, (uint32_t)number);
	if (index >= port->gid_count)
		return refuse_call(call, EINVAL, "index %" PRIu64 " is past the table's %u slots",
				   index, port->gid_count);
	/* An answer rather than a refusal: programs find the entries by trying every slot. */
	if (!port->gids[index].used)
		return -ENODATA;
	entry = describe_gid(&port->gids[index], (uint32_t)number, (uint32_t)index);
	return attribute_write(call, UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, &entry, sizeof(entry));
}

/* Appends the port's entries to what is left of the caller's array. */
static int write_port_gids(struct call *call, uint32_t number, uint32_t entry_size,
			   struct user_buffer *room, uint64_t *count)
{
	const struct model_port *port = model_port_of(call->context->device, number);

	for (uint32_t index = 0; index < port->gid_count; index++) {
		struct ib_uverbs_gid_entry entry;
		int error;

		if (!port->gids[index].used)
			continue;
		if (!room->size)
			return refuse_call(call, EINVAL,
					   "there are more GIDs than the %" PRIu64 " that fit",
					   *count);
		entry = describe_gid(&port->gids[index], number, index);
		error = call_write(call, (struct user_buffer){ room->address, entry_size }, &entry,
				   sizeof(entry));
		if (error)
			return error;
		room->address += entry_size;
		room->size -= entry_size;
		++*count;
	}
	return 0;
}

static int query_gid_table(struct call *call)
{
	uint64_t entry_size = attribute_value(call, UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE);
	struct user_buffer room =
		attribute_buffer(call, UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES, true);
	int error = check_no_flags(call, UVERBS_ATTR_QUERY_GID_TABLE_FLAGS);
	uint64_t count = 0;

	if (error)
		return error;
	if (!entry_size || !room.size || room.size % entry_size)
		return refuse_call(call, EINVAL, "%u bytes are no array of entries of %" PRIu64,
				   room.size, entry_size);
	for (uint32_t port = 1; !error && port <= model_of(call->context->device)->port_count;
	     port++)
		error = write_port_gids(call, port, (uint32_t)entry_size, &room, &count);
	if (error)
		return error;
	call->attributes[UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES].wire->flags |=
		UVERBS_ATTR_F_VALID_OUTPUT;
	return attribute_write(call, UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES, &count,
			       sizeof(count));
}

static const struct method methods[] = {
	{ METHOD(DEVICE, QUERY_GID_ENTRY), "query_gid", query_gid_entry, .flags = COMMAND_OWN_FAULTS,
	  .absent_without = MODEL_WITHOUT_GID_IOCTL,
	  .attributes = {
		  [UVERBS_ATTR_QUERY_GID_ENTRY_PORT] = CONSTANT(MANDATORY),
		  [UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX] = CONSTANT(MANDATORY),
		  [UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS] = FLAGS(MANDATORY),
		  [UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY] =
			  OUT_RANGE(MANDATORY, sizeof(struct ib_uverbs_gid_entry), UINT16_MAX),
	  } },
	{ METHOD(DEVICE, QUERY_GID_TABLE), "query_gid_table", query_gid_table,
	  .absent_without = MODEL_WITHOUT_GID_IOCTL,
	  .attributes = {
		  [UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE] = CONSTANT(MANDATORY),
		  [UVERBS_ATTR_QUERY_GID_TABLE_FLAGS] = FLAGS(OPTIONAL),
		  [UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES] = OUT_RANGE(MANDATORY, 0, UINT16_MAX),
		  [UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES] = OUT(MANDATORY, uint64_t),
	  } },
	{ 0 },
};

const struct interface gid_interface = { NULL, methods };
