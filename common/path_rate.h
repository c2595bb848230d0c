/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The rate codes of path records and address handles (enum ibv_rate). */
#ifndef COMMON_PATH_RATE_H
#define COMMON_PATH_RATE_H

#include <stdint.h>

#define SOFTHCA_PATH_RATE_COUNT 24

struct softhca_path_rate {
	uint32_t code;
	uint32_t nominal_mbps; /* what the rate is called: 100000 */
	uint32_t mbps;	       /* the signalling rate, as from ibv_rate_to_mbps(): 103125 */
};

/* Ascends by rate. */
extern const struct softhca_path_rate softhca_path_rates[SOFTHCA_PATH_RATE_COUNT];

/* NULL for an unknown code. */
const struct softhca_path_rate *softhca_path_rate_by_code(uint32_t code);

/* The rate with exactly this nominal or signalling rate, or NULL. */
const struct softhca_path_rate *softhca_path_rate_by_mbps(uint64_t mbps);

/* The fastest rate that a link of this nominal speed can carry; the slowest if there is none. */
const struct softhca_path_rate *softhca_path_rate_at_most(uint64_t mbps);

#endif
