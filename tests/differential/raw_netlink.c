/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Requests on NETLINK_RDMA, and the shape of what comes back. */
#include "scenario.h"

#include <linux/netlink.h>
#include <poll.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define NLDEV(command) RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_##command)
#define NO_SUCH_DEVICE 4242
#define SEQUENCE 7

struct request {
	struct nlmsghdr header;
	uint8_t attrs[128];
};

static struct request bare(uint16_t type, uint16_t flags)
{
	return (struct request){ .header = { NLMSG_HDRLEN, type, NLM_F_REQUEST | flags, SEQUENCE,
					     0 } };
}

static struct request with(struct request request, uint16_t type, const void *data, uint16_t size)
{
	uint8_t *end = request.attrs + request.header.nlmsg_len - NLMSG_HDRLEN;
	struct nlattr attr = { NLA_HDRLEN + size, type };

	memcpy(end, &attr, sizeof(attr));
	memcpy(end + NLA_HDRLEN, data, size);
	request.header.nlmsg_len += NLA_ALIGN(attr.nla_len);
	return request;
}

static struct request with_number(struct request request, uint16_t type, uint32_t number)
{
	return with(request, type, &number, sizeof(number));
}

static struct request on_device(uint16_t type, uint16_t flags)
{
	return with_number(bare(type, flags), RDMA_NLDEV_ATTR_DEV_INDEX,
			   ibv_get_device_index(nic.context->device));
}

static struct request on_port(uint16_t type, uint32_t port)
{
	return with_number(on_device(type, 0), RDMA_NLDEV_ATTR_PORT_INDEX, port);
}

static struct request chardev(const char *type)
{
	return with(on_device(NLDEV(GET_CHARDEV), 0), RDMA_NLDEV_ATTR_CHARDEV_TYPE, type,
		    strlen(type) + 1);
}

/* Only the attributes that Linux 6.1 knows, since each release adds some. */
static void describe_attrs(FILE *text, const struct nlmsghdr *reply)
{
	bool present[RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK + 1] = { 0 };

	for (size_t at = NLMSG_HDRLEN; at + NLA_HDRLEN <= reply->nlmsg_len;) {
		const struct nlattr *attr = (const void *)((const char *)reply + at);
		size_t type = attr->nla_type & NLA_TYPE_MASK;

		REQUIRE(attr->nla_len >= NLA_HDRLEN, "an attribute has length %u", attr->nla_len);
		if (type < ARRAY_SIZE(present))
			present[type] = true;
		at += NLA_ALIGN(attr->nla_len);
	}
	for (size_t type = 1; type < ARRAY_SIZE(present); type++)
		if (present[type])
			fprintf(text, " %zu", type);
}

static void describe(FILE *text, const struct nlmsghdr *reply)
{
	const int *error = NLMSG_DATA(reply);

	fputs(ftell(text) ? "; " : "", text);
	if (reply->nlmsg_seq != SEQUENCE)
		fputs("out of sequence ", text);
	if (reply->nlmsg_type == NLMSG_ERROR || reply->nlmsg_type == NLMSG_DONE) {
		fprintf(text, "%s%s", reply->nlmsg_type == NLMSG_DONE ? "done " : "",
			*error ? strerrorname_np(-*error) : "ok");
		return;
	}
	fprintf(text, "command %d%s with", RDMA_NL_GET_OP(reply->nlmsg_type),
		reply->nlmsg_flags & NLM_F_MULTI ? " (part)" : "");
	describe_attrs(text, reply);
}

static void ask(const char *name, struct request request)
{
	static union {
		struct nlmsghdr first;
		char bytes[32768];
	} replies;
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA);
	struct pollfd readable = { .fd = fd, .events = POLLIN };
	size_t size = request.header.nlmsg_len;
	char description[1024] = "";
	FILE *text = MUST_GET(fmemopen(description, sizeof(description), "w"));

	REQUIRE(fd >= 0, "socket: %m");
	if (size < NLMSG_HDRLEN || size > sizeof(request))
		size = sizeof(request);
	REQUIRE(send(fd, &request, size, 0) > 0, "send: %m");
	while (poll(&readable, 1, ftell(text) ? 30 : 500) > 0) {
		ssize_t left = recv(fd, &replies, sizeof(replies), 0);

		REQUIRE(left > 0, "recv: %m");
		for (struct nlmsghdr *reply = &replies.first; NLMSG_OK(reply, left);
		     reply = NLMSG_NEXT(reply, left))
			describe(text, reply);
	}
	fclose(text);
	observe(name, "%s", description[0] ? description : "no answer");
	close(fd);
}

#define SPOILT(name, sound, change)               \
	do {                                      \
		struct request request = (sound); \
		request.change;                   \
		ask(name, request);               \
	} while (0)

static void sound_requests(void)
{
	topic("netlink");
	ask("devices", bare(NLDEV(GET), NLM_F_DUMP));
	ask("device", on_device(NLDEV(GET), 0));
	ask("device_acknowledged", on_device(NLDEV(GET), NLM_F_ACK));
	ask("ports", on_device(NLDEV(PORT_GET), NLM_F_DUMP));
	ask("port", on_port(NLDEV(PORT_GET), PORT));
	ask("system", bare(NLDEV(SYS_GET), 0));
	ask("uverbs", chardev("uverbs"));
	ask("rdma_cm",
	    with(bare(NLDEV(GET_CHARDEV), 0), RDMA_NLDEV_ATTR_CHARDEV_TYPE, "rdma_cm", 8));
	ask("resource_summary", on_device(NLDEV(RES_GET), 0));
	ask("protection_domains", on_device(NLDEV(RES_PD_GET), NLM_F_DUMP));
}

static void malformed_requests(void)
{
	struct request sound = on_device(NLDEV(GET), 0);

	topic("netlink_malformed");
	ask("no_device", bare(NLDEV(GET), 0));
	ask("unknown_device",
	    with_number(bare(NLDEV(GET), 0), RDMA_NLDEV_ATTR_DEV_INDEX, NO_SUCH_DEVICE));
	ask("short_device_index", with(bare(NLDEV(GET), 0), RDMA_NLDEV_ATTR_DEV_INDEX, "", 1));
	ask("no_port", on_device(NLDEV(PORT_GET), 0));
	ask("port_0", on_port(NLDEV(PORT_GET), 0));
	ask("port_2", on_port(NLDEV(PORT_GET), 2));
	ask("ports_of_no_device", bare(NLDEV(PORT_GET), NLM_F_DUMP));
	ask("unknown_chardev", chardev("nothing"));
	ask("chardev_without_type", on_device(NLDEV(GET_CHARDEV), 0));
	ask("chardev_dump", on_device(NLDEV(GET_CHARDEV), NLM_F_DUMP));
	ask("unknown_qp",
	    with_number(on_port(NLDEV(RES_QP_GET), PORT), RDMA_NLDEV_ATTR_RES_LQPN, NO_SUCH_QP));
	ask("unknown_attribute", with_number(sound, 2000, 0));
	ask("unknown_command", bare(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, 200), 0));
	ask("unknown_client", bare(RDMA_NL_GET_TYPE(20, 1), 0));
	ask("noop", bare(NLMSG_NOOP, NLM_F_ACK));
	SPOILT("not_a_request", sound, header.nlmsg_flags = NLM_F_ACK);
	SPOILT("short_message", sound, header.nlmsg_len = 8);
	SPOILT("message_past_the_end", sound, header.nlmsg_len = 4000);
	SPOILT("attribute_past_the_end", sound, attrs[0] = 200);
}

void scenario_raw_netlink(void)
{
	sound_requests();
	malformed_requests();
}
