/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The built-in SA's queries. Each kind of record lists all that there are, and the mask picks. */
#ifndef EMULATOR_SUBNET_SA_H
#define EMULATOR_SUBNET_SA_H

#include "subnet/agents.h"

/* Room for the longest record, and for the SMA's reply from which one is made. */
#define RECORD_ROOM 128
#define RECORD_LID FIELD(0, 16)
/* The selector beside a record's MTU, rate and lifetime. */
#define SA_EXACTLY (2 << 6)

struct query {
	struct model_end asker;
	const struct record_kind *kind;
	uint8_t method;
	uint32_t modifier;
	uint8_t wanted[RECORD_ROOM];
	/* The components of wanted that count. A kind clears those that it sees to. */
	uint64_t mask;
	uint32_t port_count;
	struct model_end *ports; /* those with a LID that the manager can reach from the asker */

	uint8_t *reply;
	size_t size, room;
	enum mad_status status;
};

struct record_kind {
	uint16_t attribute;
	uint16_t size;
	void (*list)(struct query *query); /* NULL if there are never any */
	/* For Set and Delete. It may be NULL. */
	void (*change)(struct query *query);
	uint16_t components[24]; /* the widths in bits of the first ones */
};

/* An attribute of 0 ends it. */
extern const struct record_kind record_kinds[];

/* Adds the record to the reply if it matches. */
void query_offer(struct query *query, const uint8_t *record);

/* Whether the query has this component, which then no longer counts in query_offer(). */
bool query_take(struct query *query, uint32_t component);

/* paths.c */
bool port_has_gid(struct model_end end, const uint8_t *gid);
void list_paths(struct query *query);

/* members.c */
void list_groups(struct query *query);
void change_group(struct query *query);
/* Ends a port's joins by MAD, as a manager does when it loses the port. */
void leave_groups(struct model_end port);

#endif
