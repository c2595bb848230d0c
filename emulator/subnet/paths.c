/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The SA's PathRecord: one for each pair of ports that can talk both ways. */
#include "subnet/sa.h"

#include <path_rate.h>
#include <pkey.h>
#include <softhca/util.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Trying more would hold the supervisor up, even if few of them match. */
#define MAX_PAIRS (4 << 20)

enum {
	PATH_DGID = 8, /* in bytes, like the next */
	PATH_SGID = 24,
	PATH_DLID = FIELD(320, 16),
	PATH_SLID = FIELD(336, 16),
	PATH_REVERSIBLE = FIELD(392, 1),
	PATH_PKEY = FIELD(400, 16),
	PATH_MTU = FIELD(432, 8), /* these three have a selector in their top two bits */
	PATH_RATE = FIELD(440, 8),
	PATH_LIFETIME = FIELD(448, 8),
};

enum path_component {
	BY_DGID = 2,
	BY_SGID,
	BY_DLID,
	BY_SLID,
	BY_PKEY = 13,
	BY_MTU = 17, /* its selector is the component before */
	BY_RATE = 19,
};

enum selector {
	GREATER_THAN,
	LESS_THAN,
	EXACTLY,
	BEST,
};

/* What the asker chooses and the fabric has no view on: service, flow, hops, classes and SL. */
static const struct {
	uint32_t component, field;
} echoed[] = {
	{ 0, FIELD(0, 8) },    { 1, FIELD(8, 56) },    { 8, FIELD(356, 20) }, { 9, FIELD(376, 8) },
	{ 10, FIELD(384, 8) }, { 14, FIELD(416, 12) }, { 15, FIELD(428, 4) },
};

static bool given(uint64_t mask, uint32_t component)
{
	return mask >> component & 1;
}

bool port_has_gid(struct model_end end, const uint8_t *gid)
{
	const struct model_port *port = port_at(end);

	for (uint32_t i = 0; i < port->gid_count; i++)
		if (port->gids[i].used &&
		    !memcmp(port->gids[i].raw, gid, sizeof(port->gids[i].raw)))
			return true;
	return mad_get(gid, FIELD(0, 64)) == port_gid_prefix(end) &&
	       mad_get(gid, FIELD(64, 64)) == port_guid(end);
}

/* Puts one end in the record, unless the query asks for another. */
static bool put_end(uint8_t *record, const struct query *query, uint64_t mask, struct model_end end,
		    bool source)
{
	const uint32_t lid_field = source ? PATH_SLID : PATH_DLID;
	const size_t gid = source ? PATH_SGID : PATH_DGID;
	bool by_lid = given(mask, BY_DLID + source), by_gid = given(mask, BY_DGID + source);
	uint16_t lid = by_lid ? mad_get(query->wanted, lid_field) : port_at(end)->lid;

	if (!port_answers_to(port_at(end), lid) ||
	    (by_gid && !port_has_gid(end, query->wanted + gid)))
		return false;
	mad_put(record, lid_field, lid);
	mad_put(record + gid, FIELD(0, 64), port_gid_prefix(end));
	mad_put(record + gid, FIELD(64, 64), port_guid(end));
	if (by_gid)
		memcpy(record + gid, query->wanted + gid, sizeof(union ibv_gid));
	return true;
}

/* The source's first partition in which the two can talk, or 0. wanted may be 0 for any. */
static uint16_t shared_pkey(const struct model_port *from, const struct model_port *to,
			    uint16_t wanted)
{
	for (uint32_t i = 0; i < from->pkey_count; i++)
		if ((!wanted || !((wanted ^ from->pkeys[i]) & PKEY_PARTITION)) &&
		    model_port_admits(to, from->pkeys[i]))
			return wanted ?: from->pkeys[i];
	return 0;
}

/* A path can always do less than its most. 0 if nothing fits the selector. */
static uint64_t select_value(enum selector selector, uint64_t wanted, uint64_t most)
{
	if (selector == GREATER_THAN)
		return most > wanted ? most : 0;
	if (selector == LESS_THAN)
		return wanted ? MIN(most, wanted - 1) : 0;
	if (selector == EXACTLY)
		return wanted <= most ? wanted : 0;
	return most;
}

static enum selector selector_of(uint64_t mask, uint32_t component, uint8_t byte)
{
	if (!given(mask, component))
		return BEST;
	return given(mask, component - 1) ? byte >> 6 : EXACTLY;
}

static bool put_limits(uint8_t *record, const struct query *query, uint64_t mask, uint32_t mtu,
		       uint64_t mbps)
{
	uint8_t wanted_mtu = mad_get(query->wanted, PATH_MTU);
	uint8_t wanted_rate = mad_get(query->wanted, PATH_RATE);
	const struct softhca_path_rate *rate = softhca_path_rate_by_code(wanted_rate & 0x3f);

	mtu = select_value(selector_of(mask, BY_MTU, wanted_mtu), wanted_mtu & 0x3f,
			   model_mtu_code(mtu));
	mbps = select_value(selector_of(mask, BY_RATE, wanted_rate), rate ? rate->nominal_mbps : 0,
			    softhca_path_rate_at_most(mbps)->nominal_mbps);
	rate = softhca_path_rate_at_most(mbps);
	mad_put(record, PATH_MTU, SA_EXACTLY | mtu);
	mad_put(record, PATH_RATE, SA_EXACTLY | rate->code);
	return mtu && rate->nominal_mbps <= mbps;
}

static void offer_path(struct query *query, uint64_t mask, uint8_t *record, struct model_end from,
		       struct model_end to)
{
	struct way there = way_between(from, to, mad_get(record, PATH_DLID), false);
	struct way back = way_between(to, from, mad_get(record, PATH_SLID), false);
	uint16_t pkey = shared_pkey(port_at(from), port_at(to),
				    given(mask, BY_PKEY) ? mad_get(query->wanted, PATH_PKEY) : 0);
	uint64_t mbps = MIN(there.mbps, back.mbps);

	/* A switch's own port has no link to take a rate from. */
	if (mbps == UINT64_MAX)
		mbps = model_port_link_mbps(port_at(from));
	mad_put(record, PATH_PKEY, pkey);
	if (!there.obstacle && !back.obstacle && pkey &&
	    put_limits(record, query, mask, MIN(port_at(from)->mtu, port_at(to)->mtu), mbps))
		query_offer(query, record);
}

void list_paths(struct query *query)
{
	struct model_end *from = query->ports, *to = calloc(query->port_count + 1, sizeof(*to));
	uint64_t mask = query->mask, sources = 0, destinations = 0;
	uint8_t record[RECORD_ROOM] = { 0 };

	query->mask = 0;
	for (size_t i = 0; i < ARRAY_SIZE(echoed); i++)
		if (given(mask, echoed[i].component))
			mad_put(record, echoed[i].field, mad_get(query->wanted, echoed[i].field));
	mad_put(record, PATH_REVERSIBLE, true);
	mad_put(record, PATH_LIFETIME, SA_EXACTLY | MODEL_PACKET_LIFETIME);
	for (uint32_t i = 0; to && i < query->port_count; i++) {
		if (put_end(record, query, mask, query->ports[i], false))
			to[destinations++] = query->ports[i];
		if (put_end(record, query, mask, query->ports[i], true))
			from[sources++] = query->ports[i];
	}
	if (!to || sources * destinations > MAX_PAIRS)
		query->status = SA_NO_RESOURCES;
	for (uint32_t i = 0; i < sources && !query->status; i++) {
		put_end(record, query, mask, from[i], true);
		for (uint32_t j = 0; j < destinations; j++) {
			put_end(record, query, mask, to[j], false);
			offer_path(query, mask, record, from[i], to[j]);
		}
	}
	free(to);
}
