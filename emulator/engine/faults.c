/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Matches armed faults against traffic. */
#include "engine/clock.h"
#include "engine/service.h"
#include "engine/transfer.h"

bool fault_selects(const struct fault_entry *fault, uint32_t device, uint32_t port, uint32_t qp_num,
		   uint32_t pid)
{
	/* A verb that concerns no port matches a fault on any port of its device. */
	return atomic_load(&fault->armed) && fault->device == device &&
	       (!fault->port || !port || fault->port == port) &&
	       (!fault->spec.qp_num || fault->spec.qp_num == qp_num) &&
	       (!fault->spec.pid || fault->spec.pid == pid);
}

bool fault_strikes(struct fault_entry *fault)
{
	uint64_t earlier = atomic_fetch_add(&fault->matches, 1);

	if (earlier < fault->spec.after || earlier - fault->spec.after >= fault->spec.count)
		return false;
	if (earlier - fault->spec.after + 1 == fault->spec.count)
		work_request(WORK_FAULT, (uint32_t)(fault - local.tables->faults));
	return true;
}

const struct fault_spec *fault_for_transfer(struct transfer *transfer, enum fault_kind kind,
					    const struct qp_entry *qp)
{
	struct attempt *attempt = &transfer->qp->requester.attempt;
	const struct port_entry *port = port_entry(qp->port);
	uint32_t count = atomic_load(&local.tables->fault_count);

	if (attempt->faults_passed & 1U << kind)
		return NULL;
	for (uint32_t i = 0; i < count; i++) {
		struct fault_entry *fault = &local.tables->faults[i];

		if (fault_selects(fault, port->device, port->number, qp->id, qp->owner.pid) &&
		    fault->spec.kind == kind && fault_strikes(fault)) {
			transfer->injected = true;
			return &fault->spec;
		}
	}
	attempt->faults_passed |= 1U << kind;
	return NULL;
}

static enum outcome fail_fatally(struct transfer *transfer, const char *kind)
{
	qp_set_error(transfer->qp);
	return fail(transfer, IBV_WC_WR_FLUSH_ERR, "a %s fault is armed", kind);
}

enum outcome faults_before_send(struct transfer *transfer)
{
	struct qp_entry *qp = transfer->qp;
	struct attempt *attempt = &qp->requester.attempt;
	const struct fault_spec *fault;

	if (fault_for_transfer(transfer, FAULT_DEVICE_FATAL, qp)) {
		work_request(WORK_DEVICE_FATAL, port_entry(qp->port)->device);
		return fail_fatally(transfer, "device-fatal");
	}
	if (fault_for_transfer(transfer, FAULT_QP_FATAL, qp)) {
		qp_raise_event(qp, IBV_EVENT_QP_FATAL);
		return fail_fatally(transfer, "qp-fatal");
	}
	fault = fault_for_transfer(transfer, FAULT_WC, qp);
	if (fault)
		return fail(transfer, fault->value, "a wc fault is armed");
	fault = fault_for_transfer(transfer, FAULT_DELAY, qp);
	if (fault) {
		attempt->faults_passed |= 1U << FAULT_DELAY;
		attempt->wait = WAIT_DELAY;
		attempt->wake_at = clock_ns() + fault->value * NS_PER_MS;
		return WAITING;
	}
	if (fault_for_transfer(transfer, FAULT_DROP, qp))
		return lose(transfer, "a drop fault is armed");
	return DONE;
}
