/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "scenario.h"

#include <arpa/inet.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* In naps. */
#define PATIENCE 200
#define MOMENT 3

static char current_topic[128];

/* A value of several items. */
struct listing {
	char text[1024];
	size_t length;
};

static __attribute__((format(printf, 2, 3))) void add(struct listing *list, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	list->length += vsnprintf(list->text + list->length, sizeof(list->text) - list->length,
				  format, arguments);
	va_end(arguments);
	REQUIRE(list->length < sizeof(list->text), "%s: too much to list", current_topic);
}

void topic(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(current_topic, sizeof(current_topic), format, arguments);
	va_end(arguments);
}

void observe(const char *name, const char *format, ...)
{
	va_list arguments;

	printf("%s.%s: ", current_topic, name);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

int observe_error(const char *name, int error)
{
	const char *text = error ? strerrorname_np(error) : "ok";

	if (text)
		observe(name, "%s", text);
	else
		observe(name, "error %d", error);
	return error;
}

void *observe_object(const char *name, void *object)
{
	if (!object && !errno)
		observe(name, "failed without errno");
	else
		observe_error(name, object ? 0 : errno);
	errno = 0;
	return object;
}

void observe_truth(const char *name, bool truth)
{
	observe(name, "%s", truth ? "so" : "not so");
}

void observe_state(const char *name, struct ibv_qp *qp)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	MUST(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
	observe(name, "%s", attr.qp_state < ARRAY_SIZE(names) ? names[attr.qp_state] : "unknown");
}

/* Only what the specification defines: an error has no opcode, and few sends have a length. */
static void add_completion(struct listing *list, const struct ibv_wc *wc)
{
	add(list, "%s%d ", list->length ? ", " : "", (int)wc->wr_id);
	if (wc->status) {
		add(list, "%s", ibv_wc_status_str(wc->status));
		return;
	}
	add(list, "opcode %d", wc->opcode);
	if (wc->opcode & IBV_WC_RECV ||
	    (wc->opcode >= IBV_WC_RDMA_READ && wc->opcode <= IBV_WC_FETCH_ADD))
		add(list, " of %u", wc->byte_len);
	if (!(wc->opcode & IBV_WC_RECV))
		return;
	if (wc->wc_flags & IBV_WC_WITH_IMM)
		add(list, " imm %u", ntohl(wc->imm_data));
	if (wc->wc_flags & IBV_WC_WITH_INV)
		add(list, " inv");
}

/* The query makes sure that the device has had the CPU too, however busy the machine is. */
static void nap(void)
{
	sleep_ms(5);
	MUST(ibv_query_port(nic.context, PORT, &port_attr));
}

void observe_completions(const char *name, struct ibv_cq *cq, int expected)
{
	struct listing list = { 0 };
	struct ibv_wc wc;

	for (int naps = 0; naps < (expected > 0 ? PATIENCE : MOMENT);) {
		if (poll_one(cq, &wc)) {
			add_completion(&list, &wc);
			expected--;
			naps = 0;
		} else {
			nap();
			naps++;
		}
	}
	observe(name, "%s", list.length ? list.text : "none");
}

static int compare_ints(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* Sorted, because events of different objects have no order. */
void observe_events(const char *name)
{
	struct ibv_async_event event;
	struct listing list = { 0 };
	size_t count = 0;
	int types[16];

	for (int naps = 0; naps <= MOMENT && count < ARRAY_SIZE(types);) {
		if (!ibv_get_async_event(nic.context, &event)) {
			types[count++] = event.event_type;
			ibv_ack_async_event(&event);
			naps = 0;
		} else if (naps++ < MOMENT) {
			nap();
		}
	}
	qsort(types, count, sizeof(types[0]), compare_ints);
	for (size_t i = 0; i < count; i++)
		add(&list, "%s%s", i ? ", " : "", ibv_event_type_str(types[i]));
	observe(name, "%s", count ? list.text : "none");
}
