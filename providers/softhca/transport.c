/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which operations each transport has. */
#include "qp.h"

enum {
	RC = 1 << IBV_QPT_RC,
	UC = 1 << IBV_QPT_UC,
	UD = 1 << IBV_QPT_UD,
	XRC = 1 << IBV_QPT_XRC_SEND,
};

#define OPERATION(name, transports) [IBV_WR_##name] = { #name, IBV_QP_EX_WITH_##name, transports }

static const struct {
	const char *name;
	uint32_t send_op;
	uint32_t transports;
} operations[] = {
	OPERATION(SEND, RC | XRC | UC | UD),
	OPERATION(SEND_WITH_IMM, RC | XRC | UC | UD),
	OPERATION(SEND_WITH_INV, RC | XRC | UC),
	OPERATION(RDMA_WRITE, RC | XRC | UC),
	OPERATION(RDMA_WRITE_WITH_IMM, RC | XRC | UC),
	OPERATION(LOCAL_INV, RC | XRC | UC),
	OPERATION(BIND_MW, RC | XRC | UC),
	OPERATION(RDMA_READ, RC | XRC),
	OPERATION(ATOMIC_CMP_AND_SWP, RC | XRC),
	OPERATION(ATOMIC_FETCH_AND_ADD, RC | XRC),
	OPERATION(ATOMIC_WRITE, RC),
};

#define OPERATION_COUNT (sizeof(operations) / sizeof(operations[0]))

static bool has(enum ibv_qp_type type, uint32_t opcode)
{
	return type <= IBV_QPT_XRC_SEND && operations[opcode].transports & 1U << type;
}

uint32_t softhca_transport_opcodes(enum ibv_qp_type type)
{
	uint32_t opcodes = 0;

	for (uint32_t opcode = 0; opcode < OPERATION_COUNT; opcode++)
		if (has(type, opcode))
			opcodes |= 1U << opcode;
	return opcodes;
}

uint64_t softhca_transport_send_ops(enum ibv_qp_type type)
{
	uint64_t send_ops = 0;

	for (uint32_t opcode = 0; opcode < OPERATION_COUNT; opcode++)
		if (has(type, opcode))
			send_ops |= operations[opcode].send_op;
	return send_ops;
}

const char *softhca_transport_name(enum ibv_qp_type type)
{
	switch (type) {
	case IBV_QPT_RC:
		return "RC";
	case IBV_QPT_UC:
		return "UC";
	case IBV_QPT_UD:
		return "UD";
	case IBV_QPT_XRC_SEND:
		return "XRC_SEND";
	case IBV_QPT_XRC_RECV:
		return "XRC_RECV";
	default:
		return NULL;
	}
}

const char *softhca_opcode_name(uint32_t opcode)
{
	return opcode < OPERATION_COUNT && operations[opcode].name ? operations[opcode].name :
								     "unsupported";
}
