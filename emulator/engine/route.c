/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * QP numbers are unique in a fabric, so a packet finds its queue pair by number. These are the
 * checks that links, switches and the receiving port would have made on the way.
 */
#include "engine/connection.h"
#include "engine/network.h"

#include <arpa/inet.h>
#include <pkey.h>
#include <sys/param.h>
#include <verbs_names.h>

struct gid_text {
	char text[INET6_ADDRSTRLEN];
};

static struct gid_text gid_text(const uint8_t *gid)
{
	struct gid_text result;

	inet_ntop(AF_INET6, gid, result.text, sizeof(result.text));
	return result;
}

/* A destination GID is sought with the type of the source GID. */
static const char *gid_type_name(const struct address *address)
{
	if (address->sgid_type == MODEL_GID_IB)
		return "InfiniBand";
	return address->sgid_type == MODEL_GID_ROCE_V1 ? "RoCE v1" : "RoCE v2";
}

static struct port_entry *port_of(const struct qp_entry *qp)
{
	return port_entry(qp->attr.port);
}

static bool gid_is(const struct gid_entry *entry, const uint8_t *gid, uint8_t type)
{
	return entry->used && entry->type == type && !memcmp(entry->raw, gid, sizeof(entry->raw));
}

static bool port_has_gid(const struct port_entry *port, const uint8_t *gid, uint8_t type)
{
	const struct gid_entry *gids = port_gids(port);
	uint32_t count = load_relaxed(&port->gids_in_use);

	for (uint32_t i = 0; i < count; i++)
		if (gid_is(&gids[i], gid, type))
			return true;
	return false;
}

static bool port_has_lid(const struct port_entry *port, uint32_t lid)
{
	return lid >> port->lmc == load_relaxed(&port->lid) >> port->lmc;
}

static bool source_gid_is_gone(const struct address *address)
{
	return address->global &&
	       !gid_is(&port_gids(port_entry(address->port))[address->sgid_index], address->sgid,
		       address->sgid_type);
}

enum outcome route_leaves(const struct qp_entry *qp, const struct address *address,
			  struct response *response)
{
	if (!load_relaxed(&port_of(qp)->active)) {
		count_on_port(qp->attr.port, COUNTER_XMIT_DISCARDS);
		return lose(response, "the sender's port %u is not active", port_of(qp)->number);
	}
	if (source_gid_is_gone(address))
		return lose(response, "the source GID %s is no longer at index %u",
			    gid_text(address->sgid).text, address->sgid_index);
	return DONE;
}

static enum outcome check_destination(const struct address *address, const struct qp_entry *peer,
				      struct response *response)
{
	const struct port_entry *port = port_of(peer);

	if (port->ethernet != port_entry(address->port)->ethernet)
		return lose(response, "QP %#x is on another link layer", peer->id);
	if (!port->ethernet && !port_has_lid(port, address->dlid))
		return lose(response, "it went to LID %#x, but QP %#x is at LID %#x", address->dlid,
			    peer->id, port->lid);
	if (address->global && !port_has_gid(port, address->dgid, address->sgid_type))
		return lose(response, "the port of QP %#x has no %s GID %s", peer->id,
			    gid_type_name(address), gid_text(address->dgid).text);
	return DONE;
}

/* The switches between the two ports, both ways if the transport has acknowledgements. */
static enum outcome check_network(struct qp_entry *qp, const struct qp_entry *peer,
				  const struct request *request, const struct address *address)
{
	bool multicast = qp->config.type == IBV_QPT_UD && request->is_multicast;
	struct way there = { .from = qp->attr.port, .to = peer->attr.port, .dlid = address->dlid };
	struct way back = { .from = there.to, .to = there.from, .dlid = peer->attr.path.dlid };

	if (multicast)
		there.dlid = (uint16_t)load_relaxed(&port_of(peer)->lid);
	else
		crossing_turn(qp, &there, back.dlid);
	if (!way_try(&there))
		return lose(request->response, "%s", engine_way_obstacle(&there).text);
	if (is_reliable(qp) && !way_try(&back))
		return lose(request->response, "on the way back, %s",
			    engine_way_obstacle(&back).text);
	return DONE;
}

static uint16_t pkey_of(const struct qp_entry *qp)
{
	return load_relaxed(&port_of(qp)->pkeys[qp->attr.pkey_index]);
}

static const char *pkey_problem(uint16_t sent, uint16_t own)
{
	if (!(sent & PKEY_PARTITION) || !(own & PKEY_PARTITION))
		return "an empty slot is in no partition";
	if ((sent ^ own) & PKEY_PARTITION)
		return "they are of different partitions";
	return (sent | own) & PKEY_FULL_MEMBER ? NULL : "two limited members cannot talk";
}

static enum outcome check_admission(const struct qp_entry *qp, const struct qp_entry *peer,
				    struct response *response)
{
	uint32_t type = qp->config.type == IBV_QPT_XRC_SEND ? IBV_QPT_XRC_RECV : qp->config.type;
	uint16_t sent = pkey_of(qp), own = pkey_of(peer);

	if (!load_relaxed(&port_of(peer)->active))
		return lose(response, "the port of QP %#x is not active", peer->id);
	if (pkey_problem(sent, own)) {
		count_on_port(peer->attr.port, COUNTER_PKEY_VIOLATIONS);
		return lose(response, "its P_Key is 0x%04x, and that of QP %#x is 0x%04x: %s", sent,
			    peer->id, own, pkey_problem(sent, own));
	}
	if (peer->config.type != type)
		return lose(response, "QP %#x is %s, and the sender needs %s", peer->id,
			    softhca_qp_type_name(peer->config.type), softhca_qp_type_name(type));
	return DONE;
}

static enum outcome check_way_back(const struct qp_entry *qp, const struct qp_entry *peer,
				   struct response *response)
{
	const struct port_entry *port = port_of(qp);
	const struct address *back = &peer->attr.path;

	if (!port->ethernet && !port_has_lid(port, back->dlid))
		return lose(response, "QP %#x answers to LID %#x, but the sender is at LID %#x",
			    peer->id, back->dlid, port->lid);
	if (back->global && !port_has_gid(port, back->dgid, back->sgid_type))
		return lose(response, "QP %#x answers to %s GID %s, which the sender's port lacks",
			    peer->id, gid_type_name(back), gid_text(back->dgid).text);
	if (source_gid_is_gone(back))
		return lose(response, "the source GID %s of QP %#x is no longer at index %u",
			    gid_text(back->sgid).text, peer->id, back->sgid_index);
	if (port->ethernet && qp->attr.path.sgid_type != back->sgid_type)
		return lose(response, "one end uses a RoCE v1 GID, the other RoCE v2");
	return DONE;
}

static uint32_t link_mtu(const struct qp_entry *qp, const struct qp_entry *peer)
{
	uint32_t own = load_relaxed(&port_of(qp)->mtu), far = load_relaxed(&port_of(peer)->mtu);

	return MIN(own, far);
}

static void describe(struct connection *connection, struct qp_entry *peer,
		     const struct address *address)
{
	const struct qp_entry *qp = connection->qp;
	struct origin *origin = &connection->origin;
	bool datagram = qp->config.type == IBV_QPT_UD;
	uint32_t one_packet = MIN(link_mtu(qp, peer), 1U << origin->log2_mtu);

	origin->slid = (uint16_t)(load_relaxed(&port_of(qp)->lid) | address->src_path_bits);
	origin->sl = datagram ? datagram_sl(address) : address->sl;
	origin->has_grh = datagram && address->global;
	if (datagram)
		origin->dlid_path_bits = address->dlid & ((1U << port_of(peer)->lmc) - 1);
	else
		one_packet = MIN(one_packet, 1U << peer->attr.log2_mtu);
	connection->paced =
		load_relaxed(&port_of(qp)->paced_mbps) || load_relaxed(&port_of(peer)->paced_mbps);
	connection->answered = !is_reliable(qp) || peer->attr.dest_qp_num == qp->id;
	connection->plain_below = connection->answered && !connection->paced ? one_packet + 1 : 0;
	target_resolve(&connection->target, peer);
}

enum outcome route_resolve(struct connection *connection, struct qp_entry *peer,
			   struct request *request)
{
	const struct qp_entry *qp = connection->qp;
	bool datagram = qp->config.type == IBV_QPT_UD;
	const struct address *address = datagram ? &request->ah.address : &qp->attr.path;
	struct response *response = request->response;
	/* Read first, so that a change during the checks has them made again. */
	uint32_t generation = local.tables->generation, revision = peer->revision;

	connection->generation = 0;
	engine_trim();
	crossing_turn(connection->qp, NULL, 0);
	if (route_leaves(qp, address, response) != DONE ||
	    responder_listens(peer, request->message.dest_qp_num, response) != DONE ||
	    (!(datagram && request->is_multicast) &&
	     check_destination(address, peer, response) != DONE) ||
	    check_admission(qp, peer, response) != DONE ||
	    (is_reliable(qp) && check_way_back(qp, peer, response) != DONE) ||
	    check_network(connection->qp, peer, request, address) != DONE)
		return LOST;
	describe(connection, peer, address);
	connection->peer_revision = revision;
	order_stores();
	connection->generation = generation;
	return DONE;
}

enum outcome route_check_mtu(const struct connection *connection, struct request *request)
{
	uint32_t packet = MIN(request->message.length, 1U << connection->origin.log2_mtu);
	uint32_t mtu = link_mtu(connection->qp, connection->target.qp);

	if (packet > mtu)
		return lose(request->response, "its packets have %u bytes, and a port's MTU is %u",
			    packet, mtu);
	return DONE;
}
