/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Prints libibverbs-ext's answers for a device, real or emulated, as a line of JSON. Each answer
 * has "error": null, or an errno's name.
 *
 *   ext_probe DEV                      everything, beside what plain verbs say
 *   ext_probe DEV gid PORT INDEX MASK  one query, and the files that the library opened for it
 *   ext_probe DEV select PORT [family=N] [types=MASK] [subnet=TEXT] [netdev=NAME]
 *   ext_probe DEV device SIZE...       ibvx_query_device() into a buffer of 0xff bytes
 *   ext_probe DEV setup                the usual first calls of a program, and their undoing
 *   ext_probe DEV watch PORT           a line when ready, then one for each change of speed; at
 *                                      the end of stdin, the async events that were left to it
 */
#include "address_text.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs_ext.h>
#include <json.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const sources[] = { "verb", "netdev", "link" };
static struct json_object *opened_files;

int __real_open(const char *path, int flags, ...);
int __wrap_open(const char *path, int flags);

int __wrap_open(const char *path, int flags)
{
	if (opened_files)
		json_object_array_add(opened_files, json_object_new_string(path));
	return __real_open(path, flags);
}

static uint32_t number(const char *text)
{
	return strtoul(text, NULL, 0);
}

static void add_number(struct json_object *object, const char *key, uint64_t value)
{
	json_object_object_add(object, key, json_object_new_uint64(value));
}

static void add_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, text ? json_object_new_string(text) : NULL);
}

static const char *error_name(int error)
{
	return error ? strerrorname_np(error) : NULL;
}

static struct json_object *answer(int error)
{
	struct json_object *object = json_object_new_object();

	add_text(object, "error", error_name(error));
	return object;
}

static void print(struct json_object *object)
{
	puts(json_object_to_json_string(object));
	fflush(stdout);
	json_object_put(object);
}

static struct json_object *gid_answer(int error, const struct ibv_gid_entry *entry)
{
	struct json_object *object = answer(error);
	char text[SOFTHCA_GID_TEXT_SIZE];

	if (error)
		return object;
	softhca_gid_format_short(entry->gid.raw, text);
	add_text(object, "gid", text);
	add_number(object, "index", entry->gid_index);
	add_number(object, "port", entry->port_num);
	add_number(object, "type", entry->gid_type);
	add_number(object, "ifindex", entry->ndev_ifindex);
	return object;
}

static struct json_object *netlink_answer(struct ibv_context *ctx, uint32_t port)
{
	uint64_t flags = 0;
	struct json_object *object = answer(ibvx_query_cap_flags(ctx->device->name, port, &flags));

	add_number(object, "cap_flags", flags);
	return object;
}

static struct json_object *speed_answer(struct ibv_context *ctx, uint32_t port)
{
	enum ibvx_speed_source source;
	uint64_t speed;
	int error = ibvx_query_port_speed(ctx, port, &speed, &source);
	struct json_object *object = answer(error);

	if (!error) {
		add_number(object, "speed", speed);
		add_text(object, "source", sources[source]);
	}
	return object;
}

static struct json_object *probe_port(struct ibv_context *ctx, uint32_t port)
{
	struct ibv_port_attr attr = { 0 };
	struct json_object *object = answer(ibv_query_port(ctx, port, &attr));
	struct json_object *gids = json_object_new_array();
	struct ibvx_link link = { 0 };
	struct ibv_gid_entry entry;

	add_number(object, "state", attr.state);
	add_number(object, "active_speed", attr.active_speed);
	add_number(object, "active_width", attr.active_width);
	add_number(object, "cap_flags", (uint64_t)attr.port_cap_flags2 << 32 | attr.port_cap_flags);
	ibvx_query_port_link(ctx, port, &link);
	add_number(object, "lane_speed", link.lane_speed);
	json_object_object_add(object, "effective", speed_answer(ctx, port));
	json_object_object_add(object, "netlink", netlink_answer(ctx, port));
	for (int index = 0; index < attr.gid_tbl_len; index++) {
		int error = ibvx_query_gid(ctx, port, index, 7, &entry);

		if (error != ENODATA)
			json_object_array_add(gids, gid_answer(error, &entry));
	}
	json_object_object_add(object, "gids", gids);
	json_object_object_add(object, "best_gid",
			       gid_answer(ibvx_select_gid(ctx, port, NULL, &entry), &entry));
	return object;
}

static struct json_object *probe_all(struct ibv_context *ctx)
{
	struct ibvx_device_attr extended = { 0 };
	struct json_object *object = answer(ibvx_query_device(ctx, &extended, sizeof(extended)));
	struct json_object *ports = json_object_new_array();
	struct ibv_device_attr attr = { 0 };

	ibv_query_device(ctx, &attr);
	add_number(object, "verbs_cap_flags", attr.device_cap_flags);
	add_number(object, "cap_flags", extended.cap_flags);
	add_number(object, "response_length", extended.response_length);
	add_number(object, "op_cap", extended.calc_caps.op_cap);
	json_object_object_add(object, "netlink", netlink_answer(ctx, 0));
	for (uint32_t port = 1; port <= attr.phys_port_cnt; port++)
		json_object_array_add(ports, probe_port(ctx, port));
	json_object_object_add(object, "ports", ports);
	json_object_object_add(object, "speed_past_last_port",
			       speed_answer(ctx, attr.phys_port_cnt + 1));
	json_object_object_add(object, "netlink_past_last_port",
			       netlink_answer(ctx, attr.phys_port_cnt + 1));
	return object;
}

static struct json_object *probe_gid(struct ibv_context *ctx, char **words)
{
	struct json_object *object, *files = json_object_new_array();
	struct ibv_gid_entry entry = { 0 };
	int error;

	opened_files = files;
	error = ibvx_query_gid(ctx, number(words[0]), number(words[1]), number(words[2]), &entry);
	opened_files = NULL;
	object = gid_answer(error, &entry);
	json_object_object_add(object, "opened", files);
	return object;
}

static struct json_object *probe_select(struct ibv_context *ctx, char **words)
{
	struct ibvx_gid_filter filter = { .size = sizeof(filter) };
	struct ibv_gid_entry entry;

	for (char **word = words + 1; *word; word++) {
		char *value = *word, *key = strsep(&value, "=");

		if (!strcmp(key, "family"))
			filter.family = number(value);
		else if (!strcmp(key, "types"))
			filter.type_mask = number(value);
		else if (!strcmp(key, "subnet"))
			filter.subnet = value;
		else
			filter.netdev = value;
	}
	return gid_answer(ibvx_select_gid(ctx, number(words[0]), &filter, &entry), &entry);
}

static struct json_object *probe_device(struct ibv_context *ctx, char **sizes)
{
	struct json_object *answers = json_object_new_array();

	for (; *sizes; sizes++) {
		union {
			struct ibvx_device_attr attr;
			uint8_t bytes[64];
		} buffer;
		char hex[2 * sizeof(buffer) + 1];
		struct json_object *object;

		memset(&buffer, 0xff, sizeof(buffer));
		object = answer(ibvx_query_device(ctx, &buffer.attr, number(*sizes)));
		for (size_t i = 0; i < sizeof(buffer); i++)
			snprintf(hex + 2 * i, 3, "%02x", buffer.bytes[i]);
		add_text(object, "bytes", hex);
		json_object_array_add(answers, object);
	}
	return answers;
}

static void *add_creation(struct json_object *object, const char *verb, void *created)
{
	add_text(object, verb, created ? NULL : error_name(errno));
	return created;
}

static struct json_object *probe_setup(struct ibv_context *ctx)
{
	struct json_object *object = answer(0);
	struct ibv_comp_channel *channel;
	struct ibv_device_attr device;
	struct ibv_port_attr port;
	struct ibv_gid_entry gid;
	struct ibv_pd *pd;
	struct ibv_cq *cq;

	add_text(object, "query_device", error_name(ibv_query_device(ctx, &device)));
	add_text(object, "query_port", error_name(ibv_query_port(ctx, 1, &port)));
	add_text(object, "query_gid",
		 error_name(ibvx_query_gid(ctx, 1, 0, IBVX_GID_ATTR_GID, &gid)));
	pd = add_creation(object, "alloc_pd", ibv_alloc_pd(ctx));
	channel = add_creation(object, "create_comp_channel", ibv_create_comp_channel(ctx));
	cq = add_creation(object, "create_cq", ibv_create_cq(ctx, 8, NULL, channel, 0));
	add_text(object, "destroy_cq", error_name(cq ? ibv_destroy_cq(cq) : 0));
	add_text(object, "destroy_comp_channel",
		 error_name(channel ? ibv_destroy_comp_channel(channel) : 0));
	add_text(object, "dealloc_pd", error_name(pd ? ibv_dealloc_pd(pd) : 0));
	return object;
}

static struct json_object *pending_events(struct ibv_context *ctx)
{
	struct json_object *events = json_object_new_array();
	struct ibv_async_event event = { 0 };

	fcntl(ctx->async_fd, F_SETFL, O_NONBLOCK);
	while (!ibv_get_async_event(ctx, &event)) {
		struct json_object *object = json_object_new_object();

		add_number(object, "type", event.event_type);
		add_number(object, "port", event.element.port_num);
		json_object_array_add(events, object);
		ibv_ack_async_event(&event);
	}
	return events;
}

static struct json_object *probe_watch(struct ibv_context *ctx, uint32_t port)
{
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN, 0 }, { -1, POLLIN, 0 } };
	struct ibvx_speed_watch *watch;
	int error = ibvx_create_speed_watch(ctx, port, &watch);

	if (error)
		return answer(error);
	print(answer(0));
	fds[1].fd = ibvx_speed_watch_fd(watch);
	while (poll(fds, 2, -1) > 0 && fds[1].revents) {
		struct ibvx_speed_change change = { 0 };
		struct json_object *object = answer(ibvx_get_speed_change(watch, &change));

		add_number(object, "port", change.port);
		add_number(object, "old_speed", change.old_speed);
		add_number(object, "speed", change.speed);
		add_text(object, "source", sources[change.source]);
		print(object);
	}
	ibvx_destroy_speed_watch(watch);
	return pending_events(ctx);
}

/* NULL for bad usage. */
static struct json_object *probe(struct ibv_context *ctx, int count, char **words)
{
	if (!count)
		return probe_all(ctx);
	if (!strcmp(words[0], "gid") && count == 4)
		return probe_gid(ctx, words + 1);
	if (!strcmp(words[0], "select") && count >= 2)
		return probe_select(ctx, words + 1);
	if (!strcmp(words[0], "device"))
		return probe_device(ctx, words + 1);
	if (!strcmp(words[0], "setup"))
		return probe_setup(ctx);
	if (!strcmp(words[0], "watch") && count == 2)
		return probe_watch(ctx, number(words[1]));
	return NULL;
}

static int open_device(const char *name, struct ibv_context **ctx)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	int error = ENODEV;

	for (struct ibv_device **device = list; list && *device; device++) {
		if (!strcmp(ibv_get_device_name(*device), name)) {
			*ctx = ibv_open_device(*device);
			error = *ctx ? 0 : errno;
		}
	}
	if (list)
		ibv_free_device_list(list);
	return error;
}

int main(int argc, char **argv)
{
	struct json_object *result = NULL;
	struct ibv_context *ctx = NULL;

	if (argc > 1) {
		int error = open_device(argv[1], &ctx);

		result = ctx ? probe(ctx, argc - 2, argv + 2) : answer(error);
	}
	if (ctx)
		ibv_close_device(ctx);
	if (!result) {
		fputs("usage: ext_probe DEV [gid|select|device|setup|watch ARGUMENT...]\n", stderr);
		return 2;
	}
	print(result);
	return 0;
}
