/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands that no library would send, on a descriptor of the program's own. */
#include "scenario.h"

#include <fcntl.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <softhca/wire.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define BAD_POINTER 16
#define NO_SUCH_HANDLE 4242
#define MANDATORY UVERBS_ATTR_F_MANDATORY
#define EXTENDED IB_USER_VERBS_CMD_FLAG_EXTENDED

static int fd;
static uint64_t output[64];

/* struct ib_uverbs_ioctl_hdr, with room for attributes. */
struct call {
	uint16_t length, object, method, count;
	uint64_t reserved1;
	uint32_t driver_id, reserved2;
	struct ib_uverbs_attr attrs[4];
};

static void add_attr(struct call *call, uint16_t id, uint16_t length, uint16_t flags, uint64_t data)
{
	call->attrs[call->count++] = (struct ib_uverbs_attr){
		.attr_id = id, .len = length, .flags = flags, .data = data
	};
	call->length += sizeof(struct ib_uverbs_attr);
}

static struct call method(uint16_t object, uint16_t id)
{
	return (struct call){ offsetof(struct call, attrs), object, id,
			      .driver_id = SOFTHCA_DRIVER_ID };
}

static struct call query_port(void)
{
	struct call call = method(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_PORT);

	add_attr(&call, UVERBS_ATTR_QUERY_PORT_PORT_NUM, 8, MANDATORY, PORT);
	add_attr(&call, UVERBS_ATTR_QUERY_PORT_RESP, 48, MANDATORY, (uintptr_t)output);
	return call;
}

static struct call invoke(uint32_t command, uint16_t in_size, uint16_t out_size)
{
	static const uint64_t zeros[16];
	struct call call = method(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE);

	add_attr(&call, UVERBS_ATTR_WRITE_CMD, 8, MANDATORY, command);
	add_attr(&call, UVERBS_ATTR_CORE_IN, in_size, MANDATORY,
		 in_size > 8 ? (uintptr_t)zeros : 0);
	add_attr(&call, UVERBS_ATTR_CORE_OUT, out_size, MANDATORY, (uintptr_t)output);
	return call;
}

static struct call destroy(uint16_t object, uint16_t id, uint64_t handle)
{
	struct call call = method(object, id);

	add_attr(&call, 0, 0, MANDATORY, handle);
	return call;
}

static struct call observe_call(const char *name, struct call call)
{
	observe_error(name, ioctl(fd, RDMA_VERBS_IOCTL, &call) ? errno : 0);
	return call;
}

#define SPOILT(name, sound, ...)            \
	do {                                \
		struct call call = (sound); \
		__VA_ARGS__;                \
		observe_call(name, call);   \
	} while (0)

static void ioctl_headers(void)
{
	struct call sound = query_port();

	topic("ioctl");
	observe("output_flags", "%#x", observe_call("sound", sound).attrs[1].flags);
	observe_error("other_number", ioctl(fd, RDMA_VERBS_IOCTL + 1, &sound) ? errno : 0);
	observe_error("bad_pointer", ioctl(fd, RDMA_VERBS_IOCTL, BAD_POINTER) ? errno : 0);
	SPOILT("short_length", sound, call.length -= 16);
	SPOILT("long_length", sound, call.length += 1);
	SPOILT("huge", sound, call.count = 1000, call.length = 24 + 16 * 1000);
	SPOILT("reserved1", sound, call.reserved1 = 1);
	SPOILT("reserved2", sound, call.reserved2 = 1);
	SPOILT("wrong_driver", sound, call.driver_id = 1);
	SPOILT("wrong_driver_and_method", sound, call.driver_id = 1, call.method = 30);
	SPOILT("unknown_object", sound, call.object = 40);
	SPOILT("unknown_method", sound, call.method = 30);
	SPOILT("driver_method", sound, call.method = 0x1000);
	SPOILT("no_attributes", method(sound.object, sound.method), (void)0);
}

static void ioctl_attributes(void)
{
	struct call sound = query_port();

	topic("attribute");
	SPOILT("missing", sound, call.count--, call.length -= 16);
	SPOILT("twice", sound, add_attr(&call, UVERBS_ATTR_QUERY_PORT_PORT_NUM, 8, 0, PORT));
	SPOILT("unknown_optional", sound, add_attr(&call, 20, 8, 0, 0));
	SPOILT("unknown_mandatory", sound, add_attr(&call, 20, 8, MANDATORY, 0));
	SPOILT("unknown_flag", sound, call.attrs[0].flags = 0x80);
	SPOILT("reserved_bytes", sound, call.attrs[0].attr_data.reserved = 1);
	SPOILT("short_constant", sound, call.attrs[0].len = 4);
	SPOILT("long_constant", sound, call.attrs[0].len = 16,
	       call.attrs[0].data = (uintptr_t)output);
	SPOILT("constant_too_large", sound, call.attrs[0].data = 1ULL << 40);
	SPOILT("short_output", sound, call.attrs[1].len = 8);
	SPOILT("long_output", sound, call.attrs[1].len = 200);
	SPOILT("bad_output_pointer", sound, call.attrs[1].data = BAD_POINTER);
}

static void ioctl_methods(void)
{
	struct call speed = method(UVERBS_OBJECT_DEVICE, SOFTHCA_METHOD_QUERY_PORT_SPEED);
	struct call pd = destroy(UVERBS_OBJECT_PD, UVERBS_METHOD_PD_DESTROY, NO_SUCH_HANDLE);
	uint32_t handle;

	topic("method");
	add_attr(&speed, SOFTHCA_ATTR_PORT_SPEED_PORT, 8, MANDATORY, PORT);
	add_attr(&speed, SOFTHCA_ATTR_PORT_SPEED_RESULT, 8, MANDATORY, (uintptr_t)output);
	observe_call("port_speed", speed);
	observe_call("second_context", method(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT));
	observe_call("invoke_alloc_pd", invoke(IB_USER_VERBS_CMD_ALLOC_PD, 8, 4));
	handle = (uint32_t)output[0];
	observe_call("unknown_handle", pd);
	SPOILT("handle_with_length", pd, call.attrs[0].data = handle, call.attrs[0].len = 4);
	observe_call("handle_of_other_kind",
		     destroy(UVERBS_OBJECT_MR, UVERBS_METHOD_MR_DESTROY, handle));
	SPOILT("destroy", pd, call.attrs[0].data = handle);
	SPOILT("destroy_again", pd, call.attrs[0].data = handle);
	observe_call("invoke_short_request", invoke(IB_USER_VERBS_CMD_QUERY_PORT, 8, 40));
	observe_call("invoke_short_response", invoke(IB_USER_VERBS_CMD_QUERY_DEVICE, 8, 8));
	observe_call("invoke_unknown", invoke(45, 8, 8));
	observe_call("invoke_unimplemented", invoke(IB_USER_VERBS_CMD_QUERY_AH, 16, 64));
	observe_call("invoke_extended", invoke(EXTENDED | IB_USER_VERBS_CMD_QUERY_DEVICE, 8, 304));
	SPOILT("invoke_extended_comp_mask",
	       invoke(EXTENDED | IB_USER_VERBS_CMD_QUERY_DEVICE, 8, 304), call.attrs[1].data = 1);
	SPOILT("invoke_extended_driver_data",
	       invoke(EXTENDED | IB_USER_VERBS_CMD_QUERY_DEVICE, 8, 304),
	       add_attr(&call, UVERBS_ATTR_UHW_IN, 8, MANDATORY, 1));
	SPOILT("invoke_bad_request_pointer", invoke(IB_USER_VERBS_CMD_QUERY_PORT, 16, 40),
	       call.attrs[1].data = BAD_POINTER);
}

/* A legacy command's body starts at response, an extended one's after the word counts. */
struct message {
	struct ib_uverbs_cmd_hdr header;
	uint64_t response;
	uint16_t driver_in_words, driver_out_words;
	uint32_t reserved;
	uint32_t body[8];
};

static void observe_write(const char *name, const void *message, size_t size)
{
	ssize_t written = write(fd, message, size);

	if (written >= 0 && (size_t)written != size)
		observe(name, "%zd bytes", written);
	else
		observe_error(name, written < 0 ? errno : 0);
}

#define WRITE(name, sound, size, ...)                \
	do {                                         \
		struct message message = (sound);    \
		__VA_ARGS__;                         \
		observe_write(name, &message, size); \
	} while (0)

static struct message legacy(uint32_t command, size_t size, size_t response_size)
{
	return (struct message){ { command, size / 4, response_size / 4 },
				 .response = (uintptr_t)output };
}

static void legacy_writes(void)
{
	struct message sound = legacy(IB_USER_VERBS_CMD_QUERY_DEVICE, 16, 176);
	struct message doorbell = legacy(IB_USER_VERBS_CMD_POST_SEND, 32, 4);

	topic("write");
	WRITE("sound", sound, 16, (void)0);
	WRITE("nothing", sound, 0, (void)0);
	WRITE("half_a_header", sound, 4, (void)0);
	WRITE("longer_than_declared", sound, 24, (void)0);
	WRITE("shorter_than_declared", sound, 16, message.header.in_words = 6);
	WRITE("short_request", sound, 8, message.header.in_words = 2);
	WRITE("short_response", sound, 16, message.header.out_words = 4);
	WRITE("unknown_command", sound, 16, message.header.command = 45);
	WRITE("unknown_flag", sound, 16, message.header.command |= 0x10000);
	WRITE("bad_response_pointer", sound, 16, message.response = BAD_POINTER);
	WRITE("second_context", legacy(IB_USER_VERBS_CMD_GET_CONTEXT, 16, 8), 16, (void)0);
	WRITE("unknown_pd", legacy(IB_USER_VERBS_CMD_DEALLOC_PD, 12, 0), 12,
	      message.response = NO_SUCH_HANDLE);
	WRITE("arm_unknown_cq", legacy(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ, 16, 0), 16,
	      message.response = NO_SUCH_HANDLE);
	WRITE("doorbell_of_unknown_qp", doorbell, 32, message.driver_in_words = NO_SUCH_HANDLE,
	      message.body[1] = sizeof(struct ib_uverbs_send_wr));
	observe_write("bad_pointer",
		      mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 16);
}

static void extended_writes(void)
{
	struct message sound = { { EXTENDED | IB_USER_VERBS_EX_CMD_QUERY_DEVICE, 1, 304 / 8 },
				 .response = (uintptr_t)output };
	const struct ib_uverbs_ex_query_device_resp *resp = (const void *)output;

	topic("write_extended");
	WRITE("sound", sound, 32, (void)0);
	observe("response_length", "%u", resp->response_length);
	WRITE("older_response", sound, 32, message.header.out_words = 200 / 8);
	observe("older_response_length", "%u", resp->response_length);
	WRITE("short_response", sound, 32, message.header.out_words = 2);
	WRITE("half_a_header", sound, 16, (void)0);
	WRITE("wrong_length", sound, 40, (void)0);
	WRITE("reserved", sound, 32, message.reserved = 1);
	WRITE("no_response_pointer", sound, 32, message.response = 0);
	WRITE("no_response_words", sound, 32, message.header.out_words = 0);
	WRITE("comp_mask", sound, 32, message.body[0] = 1);
	WRITE("zeros_past_the_end", sound, 40, message.header.in_words = 2);
	WRITE("data_past_the_end", sound, 40, message.header.in_words = 2, message.body[2] = 1);
	WRITE("not_an_extended_command", sound, 32,
	      message.header.command = EXTENDED | IB_USER_VERBS_CMD_ALLOC_PD);
}

static void without_context(void)
{
	topic("no_context");
	observe_call("query_port", query_port());
	observe_call("alloc_pd", invoke(IB_USER_VERBS_CMD_ALLOC_PD, 8, 4));
	observe_call("probe", invoke(IB_USER_VERBS_CMD_QUERY_DEVICE, 0, 0));
	WRITE("query_device", legacy(IB_USER_VERBS_CMD_QUERY_DEVICE, 16, 176), 16, (void)0);
	observe_error("read", read(fd, output, 8) < 0 ? errno : 0);
	WRITE("get_context", legacy(IB_USER_VERBS_CMD_GET_CONTEXT, 16, 8), 16, (void)0);
}

void scenario_raw_uverbs(void)
{
	char path[128];
	int async_fd;

	snprintf(path, sizeof(path), "/dev/infiniband/%s", nic.context->device->dev_name);
	fd = open(path, O_RDWR | O_CLOEXEC);
	REQUIRE(fd >= 0, "%s: %m", path);
	without_context();
	async_fd = (int)(uint32_t)output[0];
	ioctl_headers();
	ioctl_attributes();
	ioctl_methods();
	legacy_writes();
	extended_writes();
	MUST(close(async_fd));
	MUST(close(fd));
}
