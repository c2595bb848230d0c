/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What an id tells of its addresses and its route. */
#include "rdma_cm/command.h"

#include <endian.h>
#include <string.h>

static struct ib_user_path_rec unpack_record(const struct ibv_path_record *record)
{
	uint32_t flow_and_hops = be32toh(record->flowlabel_hoplimit);
	struct ib_user_path_rec path = {
		.dlid = record->dlid,
		.slid = record->slid,
		.flow_label = htobe32(flow_and_hops >> 8),
		.reversible = record->reversible_numpath >> 7,
		.mtu = record->mtu & CM_PATH_VALUE,
		.pkey = record->pkey,
		.hop_limit = (uint8_t)flow_and_hops,
		.traffic_class = record->tclass,
		.numb_path = record->reversible_numpath & 0x7f,
		.sl = be16toh(record->qosclass_sl) & 0xf,
		.mtu_selector = record->mtu >> 6,
		.rate_selector = record->rate >> 6,
		.rate = record->rate & CM_PATH_VALUE,
		.packet_life_time_selector = record->packetlifetime >> 6,
		.packet_life_time = record->packetlifetime & CM_PATH_VALUE,
		.preference = record->preference,
	};

	memcpy(path.dgid, record->dgid.raw, sizeof(path.dgid));
	memcpy(path.sgid, record->sgid.raw, sizeof(path.sgid));
	return path;
}

int cm_query_route(struct cm_command *command)
{
	const struct cm_id *id = command->id;
	struct rdma_ucm_query_route_resp response = { .num_paths = id->has_path };

	memcpy(&response.src_addr, &id->source, sizeof(response.src_addr));
	memcpy(&response.dst_addr, &id->destination, sizeof(response.dst_addr));
	if (cm_id_is_attached(id)) {
		const struct model_device *device = cm_port_device(id->route.local);

		response.node_guid = htobe64(device->node_guid);
		response.ibdev_index = device->kernel_index;
		response.port_num = (uint8_t)id->route.local.number;
		response.ib_route[0] = unpack_record(&id->route.record);
	}
	return cm_respond(command, command->query.response, &response, sizeof(response));
}

static int respond_with_addresses(const struct cm_command *command, const union cm_address *source,
				  const union cm_address *destination)
{
	const struct cm_id *id = command->id;
	struct rdma_ucm_query_addr_resp response = {
		.src_size = (uint16_t)cm_address_size(source->family),
		.dst_size = (uint16_t)cm_address_size(destination->family),
	};
	int error = cm_check_room(command, offsetof(struct rdma_ucm_query_addr_resp, ibdev_index));

	if (error)
		return error;
	memcpy(&response.src_addr, source, response.src_size);
	memcpy(&response.dst_addr, destination, response.dst_size);
	if (cm_id_is_attached(id)) {
		const struct model_device *device = cm_port_device(id->route.local);

		response.node_guid = htobe64(device->node_guid);
		response.ibdev_index = device->kernel_index;
		response.port_num = (uint8_t)id->route.local.number;
		response.pkey = id->route.record.pkey;
	}
	return cm_respond(command, command->query.response, &response, sizeof(response));
}

static union cm_address as_ib_address(const struct cm_id *id, const union cm_address *address,
				      const union ibv_gid *gid)
{
	union cm_address converted = { .ib = { .family = AF_IB, .pkey = id->route.record.pkey } };

	if (address->family == AF_IB)
		return *address;
	converted.ib.service_id = htobe64(cm_address_service_id(address, id->port_space));
	cm_address_set_gid(&converted, gid);
	return converted;
}

static int query_gids(const struct cm_command *command)
{
	const struct cm_id *id = command->id;
	union cm_address source = as_ib_address(id, &id->source, &id->route.record.sgid);
	union cm_address destination = as_ib_address(id, &id->destination, &id->route.record.dgid);

	return respond_with_addresses(command, &source, &destination);
}

static int query_path(const struct cm_command *command)
{
	const struct cm_id *id = command->id;
	struct {
		uint32_t count;
		uint32_t reserved;
		struct ibv_path_data path;
	} response = {
		.count = id->has_path,
		.path = { .flags = CM_PATH_FLAGS, .path = id->route.record },
	};
	size_t head_size = sizeof(struct rdma_ucm_query_path_resp);
	bool whole = id->has_path && command->response_size >= sizeof(response);
	int error = cm_check_room(command, head_size);

	if (error)
		return error;
	return cm_respond(command, command->query.response, &response,
			  whole ? sizeof(response) : head_size);
}

int cm_query(struct cm_command *command)
{
	const struct cm_id *id = command->id;

	switch (command->query.option) {
	case RDMA_USER_CM_QUERY_ADDR:
		return respond_with_addresses(command, &id->source, &id->destination);
	case RDMA_USER_CM_QUERY_PATH:
		return query_path(command);
	case RDMA_USER_CM_QUERY_GID:
		return query_gids(command);
	default:
		return refuse(command->request, ENOSYS, "there is no query %u",
			      command->query.option);
	}
}
