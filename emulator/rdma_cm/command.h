/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A command written to a channel, and its handlers. These return 0 or a negative errno. */
#ifndef EMULATOR_RDMA_CM_COMMAND_H
#define EMULATOR_RDMA_CM_COMMAND_H

#include "rdma_cm/channel.h"

struct cm_command {
	struct request *request;
	struct cm_channel *channel;
	struct cm_id *id; /* the one that the command names, already checked */
	size_t response_size;
	union {
		uint8_t body[1];
		struct rdma_ucm_create_id create_id;
		struct rdma_ucm_destroy_id destroy_id;
		struct rdma_ucm_bind_ip bind_ip;
		struct rdma_ucm_bind bind;
		struct rdma_ucm_resolve_ip resolve_ip;
		struct rdma_ucm_resolve_addr resolve_addr;
		struct rdma_ucm_resolve_route resolve_route;
		struct rdma_ucm_query query;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_listen listen;
		struct rdma_ucm_accept accept;
		struct rdma_ucm_reject reject;
		struct rdma_ucm_disconnect disconnect;
		struct rdma_ucm_init_qp_attr init_qp_attr;
		struct rdma_ucm_get_event get_event;
		struct rdma_ucm_set_option set_option;
		struct rdma_ucm_notify notify;
		struct rdma_ucm_join_ip_mcast join_ip_mcast;
		struct rdma_ucm_join_mcast join_mcast;
		struct rdma_ucm_migrate_id migrate_id;
		struct cm_write_event write_event;
	};
};

/* The channel's write(). */
int64_t cm_write(struct file *file, struct request *request, uint64_t address, uint64_t size);

/* Refuses with ENOSPC unless the caller has room for size bytes of response. */
int cm_check_room(const struct cm_command *command, size_t size);

/* Writes as much of the response as the caller has room for. */
int cm_respond(const struct cm_command *command, uint64_t address, const void *response,
	       size_t size);

/* Loads an address from a field of room bytes. stated_size may be NULL, if there is none. */
int cm_take_address(const struct cm_command *command, union cm_address *address, const void *field,
		    size_t room, const uint16_t *stated_size);

int cm_create_id(struct cm_command *command);
int cm_destroy_id(struct cm_command *command);
int cm_get_event(struct cm_command *command);
int cm_write_event(struct cm_command *command);
int cm_migrate_id(struct cm_command *command);
int cm_bind_ip(struct cm_command *command);
int cm_bind(struct cm_command *command);
int cm_listen(struct cm_command *command);
int cm_resolve_ip(struct cm_command *command);
int cm_resolve_addr(struct cm_command *command);
int cm_resolve_route(struct cm_command *command);
int cm_query_route(struct cm_command *command);
int cm_query(struct cm_command *command);
int cm_connect(struct cm_command *command);
int cm_accept(struct cm_command *command);
int cm_reject(struct cm_command *command);
int cm_disconnect(struct cm_command *command);
int cm_notify(struct cm_command *command);
int cm_init_qp_attr(struct cm_command *command);
int cm_set_option(struct cm_command *command);
int cm_join_ip_multicast(struct cm_command *command);
int cm_join_multicast(struct cm_command *command);
int cm_leave_multicast(struct cm_command *command);

#endif
