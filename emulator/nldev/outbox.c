/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "nldev/outbox.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

void outbox_init(struct outbox *outbox, uint32_t netlink_port)
{
	*outbox = (struct outbox){ .netlink_port = netlink_port };
	list_init(&outbox->datagrams);
}

const struct datagram *outbox_first(const struct outbox *outbox)
{
	if (list_empty(&outbox->datagrams))
		return NULL;
	return container_of(outbox->datagrams.next, struct datagram, link);
}

static void drop(struct outbox *outbox, struct list *node)
{
	struct datagram *datagram = container_of(node, struct datagram, link);

	if (datagram->in_dump)
		outbox->dump_datagrams--;
	else
		outbox->other_datagrams--;
	list_remove(node);
	free(datagram);
}

void outbox_drop_first(struct outbox *outbox)
{
	drop(outbox, outbox->datagrams.next);
}

void outbox_clear(struct outbox *outbox)
{
	list_for_each(node, &outbox->datagrams)
		drop(outbox, node);
}

/* Returns the zeroed bytes of a new last datagram, or NULL. */
static uint8_t *enqueue(struct outbox *outbox, size_t size)
{
	struct datagram *datagram = calloc(1, sizeof(*datagram) + size);

	if (!datagram) {
		outbox->lost = true;
		return NULL;
	}
	datagram->size = size;
	datagram->in_dump = outbox->dumping;
	if (datagram->in_dump)
		outbox->dump_datagrams++;
	else
		outbox->other_datagrams++;
	list_append(&outbox->datagrams, &datagram->link);
	return datagram->bytes;
}

static void seal_draft(struct outbox *outbox)
{
	uint8_t *bytes = outbox->size ? enqueue(outbox, outbox->size) : NULL;

	if (bytes)
		memcpy(bytes, outbox->draft, outbox->size);
	outbox->size = 0;
}

static void append(struct outbox *outbox, const void *bytes, size_t size)
{
	size_t padded = NLA_ALIGN(size);

	assert(padded <= sizeof(outbox->draft) - outbox->size);
	memset(outbox->draft + outbox->size, 0, padded);
	memcpy(outbox->draft + outbox->size, bytes, size);
	outbox->size += padded;
}

bool outbox_draft_full(const struct outbox *outbox)
{
	return outbox->size > OUTBOX_DATAGRAM_SIZE / 2;
}

void outbox_begin_message(struct outbox *outbox, uint16_t type, uint32_t sequence)
{
	struct nlmsghdr header = {
		.nlmsg_type = type,
		.nlmsg_flags = outbox->dumping ? NLM_F_MULTI : 0,
		.nlmsg_seq = sequence,
		.nlmsg_pid = outbox->netlink_port,
	};

	outbox->message_start = outbox->size;
	append(outbox, &header, sizeof(header));
}

void outbox_end_message(struct outbox *outbox)
{
	uint32_t length = (uint32_t)(outbox->size - outbox->message_start);

	memcpy(outbox->draft + outbox->message_start, &length, sizeof(length));
	if (!outbox->dumping || outbox_draft_full(outbox))
		seal_draft(outbox);
}

void outbox_begin_dump(struct outbox *outbox)
{
	outbox->dumping = true;
}

void outbox_end_dump(struct outbox *outbox, const struct nlmsghdr *request, int error)
{
	seal_draft(outbox);
	outbox_begin_message(outbox, NLMSG_DONE, request->nlmsg_seq);
	append(outbox, &error, sizeof(error));
	outbox_end_message(outbox);
	seal_draft(outbox);
	outbox->dumping = false;
}

void outbox_acknowledge(struct outbox *outbox, const struct nlmsghdr *request, const void *payload,
			int error)
{
	size_t quoted = error ? request->nlmsg_len - NLMSG_HDRLEN : 0;
	struct {
		struct nlmsghdr header;
		struct nlmsgerr body;
	} head = {
		.header.nlmsg_len = (uint32_t)(sizeof(head) + NLMSG_ALIGN(quoted)),
		.header.nlmsg_type = NLMSG_ERROR,
		.header.nlmsg_flags = error ? 0 : NLM_F_CAPPED,
		.header.nlmsg_seq = request->nlmsg_seq,
		.header.nlmsg_pid = outbox->netlink_port,
		.body = { .error = error, .msg = *request },
	};
	uint8_t *bytes = enqueue(outbox, head.header.nlmsg_len);

	if (!bytes)
		return;
	memcpy(bytes, &head, sizeof(head));
	memcpy(bytes + sizeof(head), payload, quoted);
}

void put_bytes(struct outbox *outbox, uint16_t type, const void *bytes, size_t size)
{
	struct nlattr header = { .nla_len = (uint16_t)(NLA_HDRLEN + size), .nla_type = type };

	append(outbox, &header, sizeof(header));
	append(outbox, bytes, size);
}

void put_string(struct outbox *outbox, uint16_t type, const char *text)
{
	put_bytes(outbox, type, text, strlen(text) + 1);
}

void put_u8(struct outbox *outbox, uint16_t type, uint8_t value)
{
	put_bytes(outbox, type, &value, sizeof(value));
}

void put_u32(struct outbox *outbox, uint16_t type, uint32_t value)
{
	put_bytes(outbox, type, &value, sizeof(value));
}

void put_u64(struct outbox *outbox, uint16_t type, uint64_t value)
{
	put_bytes(outbox, type, &value, sizeof(value));
}

size_t begin_nest(struct outbox *outbox, uint16_t type)
{
	size_t nest = outbox->size;

	put_bytes(outbox, type, "", 0);
	return nest;
}

void end_nest(struct outbox *outbox, size_t nest)
{
	uint16_t length = (uint16_t)(outbox->size - nest);

	memcpy(outbox->draft + nest, &length, sizeof(length));
}
