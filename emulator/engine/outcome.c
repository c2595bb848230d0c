/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How a transfer ends badly, and the words for it. No text is made unless somebody asked. */
#include "engine/transfer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define LINE_SIZE 512
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static bool explaining(void)
{
	return load_relaxed(&local.tables->explaining);
}

const char *status_name(enum ibv_wc_status status)
{
	static const char names[][20] = {
		"SUCCESS",	    "LOC_LEN_ERR",	 "LOC_QP_OP_ERR",     "LOC_EEC_OP_ERR",
		"LOC_PROT_ERR",	    "WR_FLUSH_ERR",	 "MW_BIND_ERR",	      "BAD_RESP_ERR",
		"LOC_ACCESS_ERR",   "REM_INV_REQ_ERR",	 "REM_ACCESS_ERR",    "REM_OP_ERR",
		"RETRY_EXC_ERR",    "RNR_RETRY_EXC_ERR", "LOC_RDD_VIOL_ERR",  "REM_INV_RD_REQ_ERR",
		"REM_ABORT_ERR",    "INV_EECN_ERR",	 "INV_EEC_STATE_ERR", "FATAL_ERR",
		"RESP_TIMEOUT_ERR", "GENERAL_ERR",
	};

	return status < COUNT(names) ? names[status] : "an unknown status";
}

const char *qp_state_name(uint32_t state)
{
	static const char names[][6] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return state < COUNT(names) ? names[state] : "an unknown state";
}

const char *qp_type_name(uint32_t type)
{
	switch (type) {
	case IBV_QPT_RC:
		return "RC";
	case IBV_QPT_UC:
		return "UC";
	case IBV_QPT_UD:
		return "UD";
	case IBV_QPT_XRC_SEND:
		return "XRC_SEND";
	case IBV_QPT_XRC_RECV:
		return "XRC_RECV";
	default:
		return "unknown";
	}
}

#define FORMAT_ARGUMENTS(text, format)                            \
	do {                                                      \
		va_list arguments;                                \
		va_start(arguments, format);                      \
		vsnprintf(text, sizeof(text), format, arguments); \
		va_end(arguments);                                \
	} while (0)

enum outcome fail(struct transfer *transfer, enum ibv_wc_status status, const char *format, ...)
{
	if (explaining())
		FORMAT_ARGUMENTS(transfer->reason, format);
	transfer->status = status;
	return FAILED;
}

enum outcome lose(struct transfer *transfer, const char *format, ...)
{
	if (explaining())
		FORMAT_ARGUMENTS(transfer->reason, format);
	return LOST;
}

enum outcome not_ready(struct transfer *transfer, const char *format, ...)
{
	if (explaining())
		FORMAT_ARGUMENTS(transfer->reason, format);
	return NOT_READY;
}

void explain(const struct qp_entry *qp, const char *format, ...)
{
	char text[LINE_SIZE - 64];
	char line[LINE_SIZE];

	if (!explaining())
		return;
	FORMAT_ARGUMENTS(text, format);
	snprintf(line, sizeof(line), "%.15s[%u]: QP %#x: %s", qp->owner.name, qp->owner.pid,
		 load_relaxed(&qp->id), text);
	local.host->explain(qp->owner.session, line);
}

void explain_request(const struct transfer *transfer, const char *format, ...)
{
	char fate[128];

	if (!explaining())
		return;
	FORMAT_ARGUMENTS(fate, format);
	explain(transfer->qp, "%s (wr_id %#" PRIx64 ") %s: %s", transfer->operation->name,
		transfer->request.wr_id, fate, transfer->reason);
}

enum outcome copy_failed(struct transfer *transfer, enum copy_result result, bool local_is_source,
			 enum ibv_wc_status remote_status)
{
	bool source = result == COPY_BAD_SOURCE || result == COPY_SOURCE_GONE;
	bool gone = result == COPY_SOURCE_GONE || result == COPY_TARGET_GONE;

	if (result == COPY_UNREACHABLE)
		return BLOCKED;
	if (source == local_is_source)
		return fail(transfer, IBV_WC_LOC_PROT_ERR, "%s",
			    gone ? "the process that registered the local buffer has ended" :
				   "the local buffer is registered, but no longer mapped");
	if (gone)
		return lose(transfer, "the process that registered the remote buffer has ended");
	return fail(transfer, remote_status,
		    "the remote buffer is registered, but no longer mapped");
}
