/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "reader.h"

#include <cap_flags.h>

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define PORT_CAP_BITS 48

/* In reader->lines, beside the line: the netdev is a bond or a member, and so can't be shared. */
#define BONDED (1U << 31)

/* Without the key, a port that has a key of Ethernet's is an Ethernet port. */
static int start_port(struct reader *reader, const struct entry *entries, struct model_port *port)
{
	const struct entry *entry = &entries[PORT_LINK_LAYER];
	const char *text;

	port->link_layer = MODEL_INFINIBAND;
	for (size_t i = 0; port_keys[i].name; i++)
		if (port_keys[i].flags & KEY_ETHERNET && entries[i].value &&
		    entries[i].value->kind != NODE_NULL)
			port->link_layer = MODEL_ETHERNET;
	if (entry->value && reader_text(reader, entry, &text))
		return -EINVAL;
	if (entry->value && key_parse(&port_keys[PORT_LINK_LAYER], text, port, &reader->error))
		return reader_blame(reader, entry);
	model_port_init(port, port->link_layer);
	return 0;
}

/* "lid: 0" on Ethernet and "netdev: none" on InfiniBand say only what is true anyway. */
static int check_link_layer(struct reader *reader, const struct entry *entries,
			    const struct model_port *port)
{
	bool infiniband = port->link_layer == MODEL_INFINIBAND;

	for (size_t i = 0; port_keys[i].name; i++) {
		const struct entry key = { .name = entries[i].name, .value = entries[i].key };

		if (!entries[i].value ||
		    !(port_keys[i].flags & (infiniband ? KEY_ETHERNET : KEY_INFINIBAND)))
			continue;
		if (infiniband && (i != PORT_NETDEV || port->netdev[0]))
			return reader_fail(
				reader, &key,
				"only an Ethernet port has it, and this one is InfiniBand");
		if (!infiniband && key_load(&port_keys[i], port))
			return reader_fail(
				reader, &key,
				"only an InfiniBand port has it, and this one is Ethernet");
	}
	return 0;
}

static int check_combination(struct reader *reader, const struct entry *entries,
			     const struct model_port *port)
{
	bool bond = entries[PORT_MEMBERS].value;

	if (entries[PORT_SPEED].value && entries[PORT_SPEED_CODE].value)
		return reader_fail(reader, &entries[PORT_SPEED_CODE],
				   "give this or 'speed', not both");
	if (bond && entries[PORT_GBPS].value)
		return reader_fail(
			reader, &entries[PORT_GBPS],
			"a bond's rate follows its members; give it in each, or cap it with 'max_gbps'");
	if (!bond && entries[PORT_BOND_MODE].value)
		return reader_fail(reader, &entries[PORT_BOND_MODE], "a bond needs 'members'");
	if (bond && entries[PORT_NETDEV].value && !port->netdev[0])
		return reader_fail(reader, &entries[PORT_NETDEV], "a bond needs a name");
	if (model_check_lid(reader->fabric, NULL, port, &reader->error))
		return reader_blame(reader, &entries[PORT_LID]);
	return 0;
}

static int claim_netdev(struct reader *reader, const struct entry *entry, const char *host,
			const char *name, bool bonded)
{
	uint32_t *first;

	if (!entry->value || !name[0])
		return 0;
	first = name_map_entry(&reader->lines, "netdev/%s/%s", host, name);
	if (!first)
		return -ENOMEM;
	if (*first && (bonded || *first & BONDED))
		return reader_fail(
			reader, entry,
			"duplicate: '%s' is on line %u too, and a bond and its members belong to one port",
			name, *first & ~BONDED);
	*first = entry->value->line | (bonded ? BONDED : 0);
	return 0;
}

/* An item that is a single value stands for the mapping with that one key. */
static int item_entries(struct reader *reader, const struct entry *item, const struct key *keys,
			size_t main_key, struct entry entries[MAX_KEYS])
{
	if (item->value->kind != NODE_SCALAR)
		return reader_entries(reader, item, keys, entries);
	memset(entries, 0, MAX_KEYS * sizeof(*entries));
	entries[main_key] = *item;
	return 0;
}

static int read_members(struct reader *reader, const struct entry *list, const char *host,
			struct model_port *port)
{
	int result = 0;

	if (!list->value)
		return 0;
	if (reader_list(reader, list, 1, MODEL_MAX_MEMBERS))
		return -EINVAL;
	for (struct entry item = reader_first(reader, list); !result && item.value;
	     item = reader_next(reader, &item)) {
		struct model_member *member = &port->members[port->member_count++];
		struct entry entries[MAX_KEYS];

		member->up = true;
		if (item_entries(reader, &item, member_keys, MEMBER_NAME, entries) ||
		    reader_scalars(reader, member_keys, entries, member))
			return -EINVAL;
		result = claim_netdev(reader, &entries[MEMBER_NAME], host, member->name, true);
	}
	return result;
}

static int read_cap_flags(struct reader *reader, const struct entry *entry, struct model_port *port)
{
	uint64_t flags;

	if (!entry->value)
		return 0;
	if (reader_cap_flags(reader, entry, softhca_port_cap_names, PORT_CAP_BITS, &flags))
		return -EINVAL;
	model_port_give_cap_flags(port, flags);
	return 0;
}

static int read_pkeys(struct reader *reader, const struct entry *entries, struct model_port *port)
{
	const struct entry *list = &entries[PORT_PKEYS];
	uint32_t count = 0;

	if (!list->value)
		return 0;
	if (reader_list(reader, list, 1, MODEL_MAX_PKEYS))
		return -EINVAL;
	if (entries[PORT_PKEY_TBL_LEN].value && list->value->count > port->pkey_count)
		return reader_fail(reader, list, "%u of them don't fit in a pkey_tbl_len of %u",
				   list->value->count, port->pkey_count);
	for (struct entry item = reader_first(reader, list); item.value;
	     item = reader_next(reader, &item)) {
		uint64_t pkey;

		if (reader_number(reader, &item, 0, UINT16_MAX, &pkey))
			return -EINVAL;
		port->pkeys[count++] = pkey;
	}
	port->pkey_count = MAX(port->pkey_count, count);
	return 0;
}

static int read_gid(struct reader *reader, const struct entry *entries,
		    const struct model_port *port, struct model_gid *gid)
{
	const char *text;

	gid->type = port->link_layer == MODEL_ETHERNET ? MODEL_GID_ROCE_V2 : MODEL_GID_IB;
	if (port->link_layer == MODEL_ETHERNET)
		memcpy(gid->netdev, MODEL_PORTS_NETDEV, sizeof(MODEL_PORTS_NETDEV));
	if (reader_scalars(reader, gid_keys, entries, gid) ||
	    reader_text(reader, &entries[GID_GID], &text))
		return -EINVAL;
	if (model_parse_gid(port, text, gid, &reader->error))
		return reader_blame(reader, &entries[GID_GID]);
	if (entries[GID_TYPE].value && reader_text(reader, &entries[GID_TYPE], &text))
		return -EINVAL;
	if (entries[GID_TYPE].value && model_parse_gid_type(port, text, gid, &reader->error))
		return reader_blame(reader, &entries[GID_TYPE]);
	if (port->link_layer == MODEL_INFINIBAND && gid->netdev[0])
		return reader_fail(reader, &entries[GID_NETDEV], "an InfiniBand GID has none");
	if (!gid->used)
		*gid = (struct model_gid){ 0 };
	return 0;
}

/* A GID with no index follows the one before it. */
static int read_gid_list(struct reader *reader, const struct entry *list, struct model_port *port)
{
	uint32_t lines[MODEL_MAX_GIDS] = { 0 };
	uint64_t index = 0;

	for (struct entry item = reader_first(reader, list); item.value;
	     item = reader_next(reader, &item), index++) {
		struct entry entries[MAX_KEYS];
		const struct entry *place;

		if (item_entries(reader, &item, gid_keys, GID_GID, entries))
			return -EINVAL;
		place = entries[GID_INDEX].value ? &entries[GID_INDEX] : &item;
		if (place != &item && reader_number(reader, place, 0, MODEL_MAX_GIDS - 1, &index))
			return -EINVAL;
		if (index >= port->gid_count)
			return reader_fail(reader, place,
					   "slot %" PRIu64
					   " is past the table, whose gid_tbl_len is %u",
					   index, port->gid_count);
		if (lines[index])
			return reader_fail(reader, place,
					   "duplicate: slot %" PRIu64 " is on line %u too", index,
					   lines[index]);
		lines[index] = place->value->line;
		if (!entries[GID_GID].value)
			return reader_fail(reader, &item, "an entry needs a 'gid'");
		if (read_gid(reader, entries, port, &port->gids[index]))
			return -EINVAL;
	}
	return 0;
}

static int read_gids(struct reader *reader, const struct entry *entries, struct model_port *port)
{
	const struct entry *list = &entries[PORT_GIDS];

	/* Tables of the default size can't reach the limit alone, so only the others are refused.
	 */
	reader->gid_slots += port->gid_count;
	if (reader->gid_slots > MODEL_MAX_TOTAL_GIDS && entries[PORT_GID_TBL_LEN].value)
		return reader_fail(reader, &entries[PORT_GID_TBL_LEN],
				   "too many GID slots: the limit over all ports is %d",
				   MODEL_MAX_TOTAL_GIDS);
	port->gids = calloc(port->gid_count, sizeof(*port->gids));
	if (!port->gids)
		return -ENOMEM;
	if (!list->value)
		return 0;
	port->given |= MODEL_GIVEN_GIDS;
	return reader_list(reader, list, 0, MODEL_MAX_GIDS) ?: read_gid_list(reader, list, port);
}

static int read_counters_word(struct reader *reader, const struct entry *entry, const char *text,
			      struct model_counters *counters)
{
	enum {
		PRESENT,
		ABSENT,
		NO_PMA
	};
	static const struct model_word words[] = {
		{ "true", PRESENT }, { "false", ABSENT },	 { "no-pma", NO_PMA },
		{ "none", ABSENT },  { "N/A (no PMA)", NO_PMA }, { NULL, 0 },
	};
	uint64_t value;

	if (!model_parse_bool(text, &value, &reader->error))
		value = value ? PRESENT : ABSENT;
	else if (model_parse_word(words, "value", text, &value, &reader->error))
		return reader_blame(reader, entry);
	counters->missing = value == ABSENT ? MODEL_ALL_COUNTERS : 0;
	counters->no_pma = value == NO_PMA;
	return 0;
}

static int read_counters(struct reader *reader, const struct entry *mapping,
			 struct model_counters *counters)
{
	struct entry entries[MAX_KEYS];
	const char *text;

	if (!mapping->value)
		return 0;
	text = node_text(&reader->document, mapping->value);
	if (text)
		return read_counters_word(reader, mapping, text, counters);
	if (reader_entries(reader, mapping, counter_keys(), entries))
		return -EINVAL;
	for (size_t i = 0; i < MODEL_COUNTER_COUNT; i++) {
		if (!entries[i].value)
			continue;
		if (reader_text(reader, &entries[i], &text))
			return -EINVAL;
		if (model_is_none(text))
			counters->missing |= 1U << i;
		else if (reader_number(reader, &entries[i], 0, UINT64_MAX, &counters->start[i]))
			return -EINVAL;
	}
	return 0;
}

int read_port(struct reader *reader, const struct entry *item, const struct model_device *device,
	      struct model_port *port)
{
	struct entry entries[MAX_KEYS];
	int result;

	if (reader_entries(reader, item, port_keys, entries) || start_port(reader, entries, port) ||
	    reader_scalars(reader, port_keys, entries, port) ||
	    check_link_layer(reader, entries, port) || check_combination(reader, entries, port) ||
	    read_cap_flags(reader, &entries[PORT_CAP_FLAGS], port) ||
	    read_pkeys(reader, entries, port) ||
	    read_counters(reader, &entries[PORT_COUNTERS], &port->counters))
		return -EINVAL;
	if (entries[PORT_LID].value)
		port->given |= MODEL_GIVEN_LID;
	if (entries[PORT_NETDEV].value)
		port->given |= MODEL_GIVEN_NETDEV;
	result = claim_netdev(reader, &entries[PORT_NETDEV], device->host, port->netdev,
			      entries[PORT_MEMBERS].value);
	result = result ?: read_members(reader, &entries[PORT_MEMBERS], device->host, port);
	return result ?: read_gids(reader, entries, port);
}
