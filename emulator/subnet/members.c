/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The SA's MCMemberRecord: listing the groups, and joining and leaving them by MAD. */
#include "subnet/groups.h"
#include "subnet/sa.h"

#include <path_rate.h>
#include <stdlib.h>
#include <string.h>

#define FULL_MEMBER 1

enum {
	MEMBER_PORT_GID = 16, /* in bytes */
	MEMBER_QKEY = FIELD(256, 32),
	MEMBER_MLID = FIELD(288, 16),
	MEMBER_MTU = FIELD(304, 8),
	MEMBER_PKEY = FIELD(320, 16),
	MEMBER_RATE = FIELD(336, 8),
	MEMBER_LIFETIME = FIELD(344, 8),
	MEMBER_SCOPE = FIELD(384, 4),
	MEMBER_JOIN_STATE = FIELD(388, 4),
};

enum member_component {
	BY_MGID,
	BY_PORT_GID,
	BY_QKEY,
	BY_PKEY = 7,
	BY_JOIN_STATE = 16,
};

static void offer_member(struct query *query, const struct member *member, uint8_t join_state)
{
	const struct group *group = member->group;
	uint8_t record[RECORD_ROOM] = { 0 };

	memcpy(record, &group->mgid, sizeof(group->mgid));
	mad_put(record + MEMBER_PORT_GID, FIELD(0, 64), port_gid_prefix(member->port));
	mad_put(record + MEMBER_PORT_GID, FIELD(64, 64), port_guid(member->port));
	mad_put(record, MEMBER_QKEY, group->qkey);
	mad_put(record, MEMBER_MLID, group->mlid);
	mad_put(record, MEMBER_MTU, SA_EXACTLY | group->mtu);
	mad_put(record, MEMBER_PKEY, group->pkey);
	mad_put(record, MEMBER_RATE, SA_EXACTLY | group->rate);
	mad_put(record, MEMBER_LIFETIME, SA_EXACTLY | MODEL_PACKET_LIFETIME);
	mad_put(record, MEMBER_SCOPE, group->mgid.raw[1]);
	mad_put(record, MEMBER_JOIN_STATE, join_state);
	query_offer(query, record);
}

void list_groups(struct query *query)
{
	for (const struct group *group = NULL; (group = group_next(group));) {
		list_for_each(node, &group->members) {
			const struct member *member = container_of(node, struct member, link);

			if (port_at(member->port)->island == port_at(query->asker)->island)
				offer_member(query, member, member->join_state ?: FULL_MEMBER);
		}
	}
}

/* The port's join by MAD, if it has one. */
static struct member *find_member(struct model_end port, const struct group *group)
{
	list_for_each(node, &group->members) {
		struct member *member = container_of(node, struct member, link);

		if (member->join_state && port_at(member->port) == port_at(port))
			return member;
	}
	return NULL;
}

static struct member *join(struct query *query, const struct group *group)
{
	const struct model_port *port = port_at(query->asker);
	struct group wanted = {
		.qkey = group ? group->qkey : 0,
		.pkey = query_take(query, BY_PKEY) ? mad_get(query->wanted, MEMBER_PKEY) :
						     port->pkeys[0],
		.mtu = model_mtu_code(port->mtu),
		.rate = softhca_path_rate_at_most(model_port_effective_mbps(port))->code,
	};
	struct member *member;

	memcpy(&wanted.mgid, query->wanted, sizeof(wanted.mgid));
	if (query_take(query, BY_QKEY))
		wanted.qkey = mad_get(query->wanted, MEMBER_QKEY);
	else if (!group)
		query->status = SA_INSUFFICIENT_COMPONENTS;
	member = query->status ? NULL : calloc(1, sizeof(*member));
	if (member && !group_join(member, &wanted)) {
		member->port = query->asker;
		return member;
	}
	free(member);
	return NULL;
}

static void leave(struct member *member)
{
	group_leave(member);
	free(member);
}

void change_group(struct query *query)
{
	uint8_t join_state = mad_get(query->wanted, MEMBER_JOIN_STATE);
	struct member *member = NULL;
	const struct group *group;
	union ibv_gid mgid;

	if (!query_take(query, BY_MGID))
		memset(query->wanted, 0, sizeof(mgid));
	memcpy(&mgid, query->wanted, sizeof(mgid));
	group = group_find(&mgid);
	if (!query_take(query, BY_PORT_GID) || !query_take(query, BY_JOIN_STATE)) {
		query->status = SA_INSUFFICIENT_COMPONENTS;
	} else if (join_state && port_has_gid(query->asker, query->wanted + MEMBER_PORT_GID)) {
		member = group ? find_member(query->asker, group) : NULL;
		if (!member && query->method == METHOD_SET)
			member = join(query, group);
	}
	if (!member) {
		query->status = query->status ?: SA_REQUEST_INVALID;
		return;
	}
	query->mask = 0;
	offer_member(query, member, join_state);
	if (query->method == METHOD_SET)
		member->join_state |= join_state;
	else
		member->join_state &= ~join_state;
	if (!member->join_state)
		leave(member);
}

void leave_groups(struct model_end port)
{
	for (struct group *group = group_next(NULL), *next; group; group = next) {
		struct member *member = find_member(port, group);

		next = group_next(group);
		if (member)
			leave(member);
	}
}
