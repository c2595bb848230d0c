/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a node tells its subnet manager unasked. A trap is sent once, and a sweep finds the rest. */
#include "control/clock.h"
#include "core/loop.h"
#include "subnet/sa.h"

#include <errno.h>

enum {
	NOTICE_IS_GENERIC = FIELD(0, 1),
	NOTICE_TYPE = FIELD(1, 7),
	NOTICE_PRODUCER = FIELD(8, 24),
	NOTICE_TRAP = FIELD(32, 16),
	NOTICE_ISSUER_LID = FIELD(48, 16),
	NOTICE_SWITCH_LID = FIELD(80, 16),
	NOTICE_PORT_LID = FIELD(96, 16),
	NOTICE_CAP_MASK = FIELD(128, 32),
};

enum {
	NOTICE_URGENT = 1,
	NOTICE_INFORMATIONAL = 4,
	TRAP_LINK_STATE_CHANGED = 128,
	TRAP_LOCAL_CHANGES = 144,
};

static void send_trap(struct model_end end)
{
	static uint32_t serial;
	const struct model_port *port = port_at(end);
	uint8_t mad[MAD_SIZE] = { 1, CLASS_SUBN_LID_ROUTED, 1, METHOD_TRAP },
		*notice = mad + SMP_DATA;
	bool is_switch = node_at(end)->is_switch;

	mad_put(mad, MAD_TID, ++serial);
	mad_put(mad, MAD_ATTRIBUTE, ATTR_NOTICE);
	mad_put(notice, NOTICE_IS_GENERIC, true);
	mad_put(notice, NOTICE_TYPE, is_switch ? NOTICE_URGENT : NOTICE_INFORMATIONAL);
	mad_put(notice, NOTICE_PRODUCER, is_switch ? IBV_NODE_SWITCH : IBV_NODE_CA);
	mad_put(notice, NOTICE_TRAP, is_switch ? TRAP_LINK_STATE_CHANGED : TRAP_LOCAL_CHANGES);
	mad_put(notice, NOTICE_ISSUER_LID, port->lid);
	mad_put(notice, is_switch ? NOTICE_SWITCH_LID : NOTICE_PORT_LID, port->lid);
	mad_put(notice, NOTICE_CAP_MASK, is_switch ? 0 : port->cap_flags);
	subnet_send(&(struct packet){
		.mad = mad, .size = MAD_SIZE, .at = end, .slid = port->lid, .dlid = port->sm_lid });
}

static void send_traps(struct timer *timer)
{
	(void)timer;
	for (uint32_t i = 0; i < live_model->end_count; i++) {
		if (managed_ports[i].trap_due && node_at(live_model->ends[i])->present)
			send_trap(live_model->ends[i]);
		managed_ports[i].trap_due = false;
	}
}

/* Not at once: the change may be half made, and a Set's reply comes first. */
static void raise_trap(struct model_end end)
{
	static struct timer timer = { .expired = send_traps };

	if (!live_model->external_sm || !port_at(end)->sm_lid)
		return;
	managed_at(end)->trap_due = true;
	timer_start(&timer, clock_ns());
}

void subnet_node_changed(uint32_t node, const struct model_device *before)
{
	forget_lids();
	/* Without power, a switch forgets its manager. */
	if (before->is_switch && live_model->external_sm && !model_node(live_model, node)->present)
		model_switch_at(live_model, node)->own.sm_lid = 0;
	for (struct model_end end = { node, 1 }; end.port <= before->port_count; end.port++) {
		const struct model_port *old = &before->ports[end.port - 1], *port = port_at(end);
		bool was_up = before->present && model_port_state(old) != MODEL_PORT_DOWN;
		bool is_up = node_at(end)->present && model_port_state(port) != MODEL_PORT_DOWN;
		struct model_end own = model_addressed_end(live_model, end);

		port_note_rate(old);
		if (!before->is_switch) {
			if (old->cap_flags != port->cap_flags)
				raise_trap(end);
			if (was_up && !is_up)
				leave_groups(end);
		} else if (was_up != is_up ||
			   (is_up && (old->speed != port->speed || old->width != port->width))) {
			managed_at(own)->port_state_changed = true;
			raise_trap(own);
		}
	}
}

int subnet_mark_manager(struct model_end end, bool is_manager)
{
	struct edit edit;

	if (!edit_begin(&edit, end))
		return -ENOMEM;
	edit.port->cap_flags =
		(edit.port->cap_flags & ~IBV_PORT_SM) | (is_manager ? IBV_PORT_SM : 0);
	return edit_end(&edit, MAD_OK) ? -EIO : 0;
}
