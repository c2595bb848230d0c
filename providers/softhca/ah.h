/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Address handles. */
#ifndef SOFTHCA_AH_H
#define SOFTHCA_AH_H

#include "context.h"

#include <netinet/in.h>

/* Soft-RoCE before Linux 5.16 numbers no address handles, and wants this in each UD request. */
struct softhca_route {
	uint8_t port;
	uint8_t network_type;
	uint8_t destination_mac[ETHERNET_LL_SIZE];
	struct ibv_global_route grh;
	union softhca_ip {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} source, destination;
};

struct softhca_ah {
	struct ibv_ah ibv;
	uint32_t number;
	struct softhca_route route[]; /* one, if the number is 0 */
};

static inline struct softhca_ah *to_ah(struct ibv_ah *ah)
{
	return container_of(ah, struct softhca_ah, ibv);
}

struct ibv_ah *softhca_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int softhca_destroy_ah(struct ibv_ah *ah);

#endif
