/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which UD queue pairs are attached to which groups. */
#include "uverbs/command.h"
#include "uverbs/qp.h"

#include <address_text.h>
#include <string.h>

#define FIRST_MULTICAST_LID 0xc000
#define PERMISSIVE_LID 0xffff

/* Whether each attachment is the one that stands for its group, in its device's count of groups. */
static bool leads_group[MODEL_MAX_MCAST_ATTACHMENTS];

struct census {
	struct attachment *own, *fellow, *vacant;
	uint32_t groups, members, total; /* on the queue pair's device */
};

static struct census take_census(const struct qp *qp, const uint8_t *mgid)
{
	uint32_t count = local.tables->attachment_count;
	struct census census = { 0 };

	for (uint32_t i = 0; i < count; i++) {
		struct attachment *attachment = &local.tables->attachments[i];
		uint32_t qp_num = attachment->qp_num;

		if (!qp_num && !census.vacant)
			census.vacant = attachment;
		if (!qp_num ||
		    object_at(OBJECT_QP, qp_num % MODEL_MAX_QPS)->device != qp->object.device)
			continue;
		census.total++;
		census.groups += leads_group[i];
		if (memcmp(attachment->mgid, mgid, sizeof(attachment->mgid)) != 0)
			continue;
		census.members++;
		*(qp_num == qp->object.id ? &census.own : &census.fellow) = attachment;
	}
	if (!census.vacant && count < MODEL_MAX_MCAST_ATTACHMENTS)
		census.vacant = &local.tables->attachments[count];
	return census;
}

static size_t slot_of(const struct attachment *attachment)
{
	return (size_t)(attachment - local.tables->attachments);
}

static void detach(struct qp *qp, const struct census *census)
{
	if (census->fellow && leads_group[slot_of(census->own)])
		leads_group[slot_of(census->fellow)] = true;
	census->own->qp_num = 0;
	qp->attachments--;
}

void multicast_detach_all(struct qp *qp)
{
	for (uint32_t i = 0; qp->attachments && i < local.tables->attachment_count; i++) {
		if (local.tables->attachments[i].qp_num == qp->object.id) {
			struct census census = take_census(qp, local.tables->attachments[i].mgid);

			census.own = &local.tables->attachments[i];
			detach(qp, &census);
		}
	}
}

static bool is_multicast(const uint8_t *gid)
{
	return gid[0] == 0xff || (softhca_gid_is_ipv4(gid) && gid[12] >> 4 == 0xe);
}

static int check_group(struct call *call, const struct qp *qp)
{
	const struct ib_uverbs_attach_mcast *command = call->in;
	const struct model_port *port = model_port_of(qp->object.device, qp->port ? qp->port : 1);

	if (qp_entry_of(qp)->type != IBV_QPT_UD)
		return refuse_call(call, EINVAL, "QP %#x is not UD", qp->object.id);
	if (!is_multicast(command->gid))
		return refuse_call(call, EINVAL, "the GID is not a multicast address");
	if (port->link_layer == MODEL_INFINIBAND &&
	    (command->mlid < FIRST_MULTICAST_LID || command->mlid == PERMISSIVE_LID))
		return refuse_call(call, EINVAL, "LID %#x is not from 0xc000 to 0xfffe",
				   command->mlid);
	return 0;
}

static const char *limit_reached(const struct model_limits *limits, const struct census *census)
{
	if (!census->members && census->groups >= limits->max_mcast_grp)
		return "max_mcast_grp";
	if (census->members >= limits->max_mcast_qp_attach)
		return "max_mcast_qp_attach";
	if (census->total >= limits->max_total_mcast_qp_attach || !census->vacant)
		return "max_total_mcast_qp_attach";
	return NULL;
}

static int attach_mcast(struct call *call)
{
	const struct ib_uverbs_attach_mcast *command = call->in;
	struct qp *qp = qp_of(call->object);
	struct census census = take_census(qp, command->gid);
	const char *limit = limit_reached(&model_of(qp->object.device)->limits, &census);
	int error = check_group(call, qp);

	if (error || census.own)
		return error;
	if (limit)
		return refuse_call(call, ENOMEM, "%s has been reached", limit);
	leads_group[slot_of(census.vacant)] = !census.members;
	memcpy(census.vacant->mgid, command->gid, sizeof(command->gid));
	census.vacant->mlid = command->mlid;
	census.vacant->qp_num = qp->object.id;
	if (slot_of(census.vacant) == local.tables->attachment_count)
		local.tables->attachment_count++;
	qp->attachments++;
	return 0;
}

static int detach_mcast(struct call *call)
{
	const struct ib_uverbs_detach_mcast *command = call->in;
	struct qp *qp = qp_of(call->object);
	struct census census = take_census(qp, command->gid);

	if (!census.own || census.own->mlid != command->mlid)
		return refuse_call(call, EINVAL, "QP %#x is not attached to that group",
				   qp->object.id);
	detach(qp, &census);
	return 0;
}

static const struct command commands[] = {
	{ LEGACY(ATTACH_MCAST), "attach_mcast", attach_mcast, REQUEST(attach_mcast),
	  ACTS_ON(QP, attach_mcast, qp_handle) },
	{ LEGACY(DETACH_MCAST), "detach_mcast", detach_mcast, REQUEST(detach_mcast),
	  .flags = COMMAND_DESTROYS, ACTS_ON(QP, detach_mcast, qp_handle) },
	{ 0 },
};

const struct interface multicast_interface = { commands, NULL };
