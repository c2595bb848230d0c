/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Arming faults, and those that strike verbs. The engine matches the rest against traffic. */
#include "engine/service.h"
#include "uverbs/command.h"
#include "uverbs/qp.h"
#include "uverbs/uverbs.h"

#include <stdio.h>
#include <string.h>

int verb_fault(struct call *call, const char *verb, uint32_t port, uint32_t qp_num)
{
	/* It was counted on its first try. */
	if (call->request->repeated)
		return 0;
	for (uint32_t i = 0; i < local.tables->fault_count; i++) {
		struct fault_entry *fault = &local.tables->faults[i];

		if (fault_selects(fault, call->context->device->number, port, qp_num,
				  call->request->process->pid) &&
		    fault->spec.kind == FAULT_VERB && !strcmp(fault->spec.verb, verb) &&
		    fault_strikes(fault))
			return refuse_call(call, (int)fault->spec.value, "a %s fault is armed",
					   verb);
	}
	return 0;
}

bool post_faults_armed(const struct device *device)
{
	for (uint32_t i = 0; i < local.tables->fault_count; i++) {
		const struct fault_entry *fault = &local.tables->faults[i];

		if (fault->armed && fault->device == device->number &&
		    fault->spec.kind == FAULT_VERB &&
		    !strncmp(fault->spec.verb, "post_", strlen("post_")))
			return true;
	}
	return false;
}

static void publish_faults(uint32_t device)
{
	uint32_t count = MAX_FAULTS;

	while (count && !local.tables->faults[count - 1].armed)
		count--;
	local.tables->fault_count = count;
	list_for_each(node, &device_at(device)->contexts)
		context_update_status(container_of(node, struct context, device_link));
}

static bool is_used_up(const struct fault_entry *fault)
{
	uint64_t matches = fault->matches;

	return matches >= fault->spec.after && matches - fault->spec.after >= fault->spec.count;
}

void fault_retire(uint32_t slot)
{
	struct fault_entry *fault = &local.tables->faults[slot];

	if (!fault->armed || !is_used_up(fault) || fault->device >= live_model->device_count)
		return;
	fault->armed = false;
	publish_faults(fault->device);
}

static void clear(uint32_t device, uint32_t port, const struct fault_spec *spec)
{
	for (uint32_t i = 0; i < MAX_FAULTS; i++) {
		struct fault_entry *fault = &local.tables->faults[i];

		if (fault->device == device && (!port || fault->port == port) &&
		    (!spec->qp_num || fault->spec.qp_num == spec->qp_num) &&
		    (!spec->pid || fault->spec.pid == spec->pid))
			fault->armed = false;
	}
	publish_faults(device);
}

static bool selects_qp(const struct fault_entry *fault, const struct qp *qp)
{
	return fault_selects(fault, fault->device, qp->port, qp->object.id, qp->object.owner.pid);
}

static void strike_qps(struct fault_entry *fault)
{
	list_for_each(node, &device_at(fault->device)->qps) {
		struct qp *qp = container_of(node, struct qp, device_link);
		struct qp_entry *entry = qp_entry_of(qp);

		if (entry->state == IBV_QPS_RESET || entry->state == IBV_QPS_ERR ||
		    !selects_qp(fault, qp) || !fault_strikes(fault))
			continue;
		qp_raise_event(entry, IBV_EVENT_QP_FATAL);
		qp_fail(qp);
	}
}

/* Whether the device has the queue pair that the fault names, or else a working context. */
static bool has_victim(const struct fault_entry *fault, struct device *device)
{
	list_for_each(node, &device->contexts) {
		const struct context *context = container_of(node, struct context, device_link);

		if (context->health == CONTEXT_HEALTHY &&
		    fault_selects(fault, fault->device, 0, 0, context->owner.pid))
			return true;
	}
	list_for_each(node, &device->qps) {
		const struct qp *qp = container_of(node, struct qp, device_link);

		if (fault->spec.qp_num && selects_qp(fault, qp))
			return true;
	}
	return false;
}

static void strike_device(struct fault_entry *fault)
{
	struct device *device = device_at(fault->device);

	if (has_victim(fault, device) && fault_strikes(fault))
		device_fail(device, CONTEXT_FATAL);
}

/* Slots take turns, so that one is not rewritten while a sender still reads its last fault. */
static struct fault_entry *vacant_fault(void)
{
	static uint32_t next;

	for (uint32_t i = 0; i < MAX_FAULTS; i++) {
		struct fault_entry *fault = &local.tables->faults[next++ % MAX_FAULTS];

		if (!fault->armed)
			return fault;
	}
	return NULL;
}

int uverbs_arm_fault(uint32_t device, uint32_t port, const struct fault_spec *spec, char *error,
		     size_t error_size)
{
	struct fault_entry *fault;

	if (spec->kind == FAULT_CLEAR) {
		clear(device, port, spec);
		return 0;
	}
	fault = vacant_fault();
	if (!fault) {
		snprintf(error, error_size, "%u faults are armed already; clear some", MAX_FAULTS);
		return -ENOSPC;
	}
	fault->device = device;
	fault->port = port;
	fault->spec = *spec;
	fault->spec.verb[FAULT_VERB_SIZE - 1] = '\0';
	fault->matches = 0;
	fault->armed = spec->count;
	publish_faults(device);
	/* With nothing to wait for, these strike what exists now, or else the next send. */
	if (!spec->after && spec->kind == FAULT_QP_FATAL)
		strike_qps(fault);
	if (!spec->after && spec->kind == FAULT_DEVICE_FATAL)
		strike_device(fault);
	uverbs_serve_work();
	return 0;
}
