/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Unreliable datagrams, to one queue pair or to a multicast group. */
#include "engine/service.h"
#include "engine/transfer.h"

#include <address_text.h>
#include <netinet/ip.h>
#include <string.h>

#define QKEY_USE_OWN UINT32_C(0x80000000)
#define NEXT_HEADER_IBA 0x1b
#define UDP_HEADER_SIZE 8
#define BTH_DETH_ICRC_SIZE 24

struct datagram {
	struct address address;
	uint32_t qp_num, qkey;
	union {
		struct ibv_grh grh;
		struct {
			uint8_t unused[GRH_SIZE - sizeof(struct iphdr)];
			struct iphdr ipv4;
		};
	} header;
	struct buffer payload;
};

static uint16_t ipv4_checksum(const struct iphdr *header)
{
	uint16_t words[sizeof(*header) / sizeof(uint16_t)];
	uint32_t sum = 0;

	memcpy(words, header, sizeof(words));
	for (size_t i = 0; i < sizeof(words) / sizeof(words[0]); i++)
		sum += words[i];
	sum = (sum & UINT16_MAX) + (sum >> 16);
	return (uint16_t) ~(sum + (sum >> 16));
}

static bool is_over_ipv4(const struct address *address)
{
	return address->sgid_type == MODEL_GID_ROCE_V2 && softhca_gid_is_ipv4(address->sgid);
}

/*
 * RoCE carries no service level. ConnectX adapters put the packet's type in its place in the
 * completion, and programs rely on that to tell an IPv4 header from a GRH.
 */
static uint8_t completion_sl(const struct address *address)
{
	enum {
		TYPE_GRH = 0,
		TYPE_IPV6 = 1,
		TYPE_IPV4 = 2,
		TYPE_UDP = 8
	};

	if (address->sgid_type == MODEL_GID_ROCE_V2)
		return TYPE_UDP | (is_over_ipv4(address) ? TYPE_IPV4 : TYPE_IPV6);
	return port_entry(address->port)->ethernet ? TYPE_GRH : address->sl;
}

/* Over IPv4, the second half of the GRH's place holds the IP header. */
static void build_header(struct datagram *datagram, uint32_t length)
{
	const size_t prefix = sizeof(struct in6_addr) - sizeof(struct in_addr);
	const struct address *address = &datagram->address;
	bool over_udp = address->sgid_type == MODEL_GID_ROCE_V2;
	struct iphdr *ipv4 = &datagram->header.ipv4;
	struct ibv_grh *grh = &datagram->header.grh;

	length = (length + 3) / 4 * 4 + BTH_DETH_ICRC_SIZE + (over_udp ? UDP_HEADER_SIZE : 0);
	memset(&datagram->header, 0, sizeof(datagram->header));
	if (is_over_ipv4(address)) {
		ipv4->version = 4;
		ipv4->ihl = sizeof(*ipv4) / 4;
		ipv4->tos = address->traffic_class;
		ipv4->tot_len = htons((uint16_t)(length + sizeof(*ipv4)));
		ipv4->frag_off = htons(IP_DF);
		ipv4->ttl = address->hop_limit;
		ipv4->protocol = IPPROTO_UDP;
		memcpy(&ipv4->saddr, address->sgid + prefix, sizeof(ipv4->saddr));
		memcpy(&ipv4->daddr, address->dgid + prefix, sizeof(ipv4->daddr));
		ipv4->check = ipv4_checksum(ipv4);
		return;
	}
	grh->version_tclass_flow = htonl(6U << 28 | (uint32_t)address->traffic_class << 20 |
					 (address->flow_label & 0xfffff));
	grh->paylen = htons((uint16_t)length);
	grh->next_hdr = over_udp ? IPPROTO_UDP : NEXT_HEADER_IBA;
	grh->hop_limit = address->hop_limit;
	memcpy(&grh->sgid, address->sgid, sizeof(grh->sgid));
	memcpy(&grh->dgid, address->dgid, sizeof(grh->dgid));
}

static void build_payload(struct datagram *datagram, const struct buffer *data)
{
	struct buffer *payload = &datagram->payload;

	buffer_set(payload, &datagram->header, datagram->address.global ? GRH_SIZE : 0);
	if (datagram->address.global)
		build_header(datagram, data->length);
	memcpy(&payload->spans[payload->count], data->spans, data->count * sizeof(data->spans[0]));
	payload->count += data->count;
	payload->length += data->length;
}

static enum outcome read_destination(struct transfer *transfer, struct datagram *datagram)
{
	const volatile struct softhca_send_wqe *wqe = transfer->request.slot;
	const struct qp_entry *qp = transfer->qp;
	uint32_t mtu = load_relaxed(&port_entry(qp->port)->mtu);
	uint32_t number = wqe->ud.ah_num;
	const struct ah_entry *ah = ENTRY(ahs, number);
	bool exists = number && atomic_load(&ah->id) == number;
	uint32_t pd = ah->pd;

	datagram->address = ah->address;
	datagram->qp_num = wqe->ud.remote_qpn & ID_MASK;
	datagram->qkey = wqe->ud.remote_qkey;
	if (datagram->qkey & QKEY_USE_OWN)
		datagram->qkey = qp->qkey;
	order_loads();
	if (!exists || load_relaxed(&ah->id) != number)
		return fail(transfer, IBV_WC_LOC_QP_OP_ERR,
			    "its address handle has been destroyed");
	if (pd != qp->pd)
		return fail(transfer, IBV_WC_LOC_QP_OP_ERR,
			    "its address handle belongs to PD %#x, the QP to PD %#x", pd, qp->pd);
	if (datagram->address.port != qp->port)
		return fail(transfer, IBV_WC_LOC_QP_OP_ERR,
			    "its address handle is for port %u, and the QP is on port %u",
			    port_entry(datagram->address.port)->number,
			    port_entry(qp->port)->number);
	if (transfer->local.length > mtu)
		return fail(transfer, IBV_WC_LOC_LEN_ERR, "it has %u bytes; the port's MTU is %u",
			    transfer->local.length, mtu);
	return DONE;
}

static enum outcome check_receiver(struct transfer *transfer, const struct datagram *datagram,
				   uint32_t qp_num)
{
	const struct qp_entry *peer = transfer->peer;
	uint32_t state = load_relaxed(&peer->state);

	if (!qp_num || load_relaxed(&peer->id) != qp_num || peer->type != IBV_QPT_UD)
		return lose(transfer, "there is no UD QP %#x", qp_num);
	if (state < IBV_QPS_RTR || state == IBV_QPS_ERR)
		return lose(transfer, "QP %#x is in %s, and receives nothing", qp_num,
			    qp_state_name(state));
	if ((datagram->qp_num != MULTICAST_QPN &&
	     route_arrives(transfer, &datagram->address) != DONE) ||
	    route_admitted(transfer) != DONE)
		return LOST;
	if (transfer->local.length > load_relaxed(&port_entry(peer->port)->mtu))
		return lose(transfer, "it has %u bytes, and the MTU at QP %#x is %u",
			    transfer->local.length, qp_num, port_entry(peer->port)->mtu);
	if (datagram->qkey != peer->qkey) {
		count_on_port(peer->port, COUNTER_QKEY_VIOLATIONS);
		return lose(transfer, "its Q_Key is %#x, and that of QP %#x is %#x", datagram->qkey,
			    qp_num, peer->qkey);
	}
	return DONE;
}

static void count_datagram(struct traffic *traffic, uint32_t length, bool outbound)
{
	count_up(&traffic->messages, 1);
	count_up(outbound ? &traffic->bytes_out : &traffic->bytes_in, length);
	count_up(outbound ? &traffic->packets_out : &traffic->packets_in, 1);
}

static enum outcome deliver_to(struct transfer *transfer, const struct datagram *datagram,
			       uint32_t qp_num)
{
	const struct address *address = &datagram->address;
	struct qp_entry *peer = ENTRY(qps, qp_num);
	struct arrival arrival = {
		.payload = &datagram->payload,
		.skip = address->global ? 0 : GRH_SIZE,
		.wc_flags = address->global ? IBV_WC_GRH : 0,
		.slid = source_lid(address),
		.sl = completion_sl(address),
	};
	enum outcome outcome;

	if (!lock_take(&peer->responder.lock))
		return BLOCKED;
	transfer->peer = peer;
	outcome = check_receiver(transfer, datagram, qp_num);
	if (outcome == DONE)
		outcome = pace(transfer, peer->port);
	if (outcome == DONE) {
		arrival.dlid_path_bits = address->dlid & ((1U << port_entry(peer->port)->lmc) - 1);
		outcome = receive_message(transfer, &arrival);
	}
	if (outcome == DONE)
		count_datagram(&peer->responder.traffic, transfer->local.length, false);
	lock_release(&peer->responder.lock);
	/* The sender never hears of the receiver's errors. */
	return outcome == FAILED && transfer->failed_peer == peer ? LOST : outcome;
}

static bool is_member(const struct attachment *attachment, const struct address *address,
		      uint32_t qp_num)
{
	bool ethernet = port_entry(address->port)->ethernet;

	return qp_num && !memcmp(attachment->mgid, address->dgid, sizeof(address->dgid)) &&
	       port_entry(ENTRY(qps, qp_num)->port)->ethernet == ethernet &&
	       (ethernet || attachment->mlid == address->dlid);
}

/* The cursor keeps a wait for one member from repeating the datagram to those before it. */
static enum outcome deliver_to_group(struct transfer *transfer, const struct datagram *datagram)
{
	struct attempt *attempt = &transfer->qp->requester.attempt;
	uint32_t count = atomic_load(&local.tables->attachment_count);

	if (!datagram->address.global)
		return lose(transfer, "a multicast needs an address handle with a GRH");
	for (; attempt->multicast_cursor < count; attempt->multicast_cursor++) {
		const struct attachment *attachment =
			&local.tables->attachments[attempt->multicast_cursor];
		uint32_t qp_num = atomic_load(&attachment->qp_num);
		enum outcome outcome;

		if (!is_member(attachment, &datagram->address, qp_num))
			continue;
		outcome = deliver_to(transfer, datagram, qp_num);
		if (outcome == NOT_READY)
			outcome = retry_not_ready(transfer);
		if (outcome == DONE)
			count_on_port(transfer->peer->port, COUNTER_MULTICAST_RCV_PACKETS);
		else if (outcome == LOST)
			explain_request(transfer, "misses a member of its group");
		else
			return outcome;
		/* These count arrivals, and the next member's is another. */
		attempt->faults_passed &= ~(1U << FAULT_RNR | 1U << FAULT_CQ_OVERRUN);
	}
	count_on_port(transfer->qp->port, COUNTER_MULTICAST_XMIT_PACKETS);
	return DONE;
}

enum outcome datagram_transmit(struct transfer *transfer)
{
	struct requester *requester = &transfer->qp->requester;
	struct datagram datagram;
	enum outcome outcome = read_destination(transfer, &datagram);

	if (outcome == DONE)
		outcome = route_leaves(transfer, &datagram.address);
	if (outcome != DONE)
		return outcome;
	build_payload(&datagram, &transfer->local);
	if (datagram.qp_num == MULTICAST_QPN)
		outcome = deliver_to_group(transfer, &datagram);
	else
		outcome = deliver_to(transfer, &datagram, datagram.qp_num);
	if (outcome == DONE) {
		count_datagram(&requester->traffic, transfer->local.length, true);
		requester->psn = (requester->psn + 1) & PSN_MASK;
	}
	return outcome;
}
