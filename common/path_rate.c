/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "path_rate.h"

#include <stddef.h>

const struct softhca_path_rate softhca_path_rates[SOFTHCA_PATH_RATE_COUNT] = {
	{ 2, 2500, 2500 },	{ 5, 5000, 5000 },	  { 3, 10000, 10000 },
	{ 11, 14000, 14062 },	{ 6, 20000, 20000 },	  { 15, 25000, 25781 },
	{ 19, 28000, 28125 },	{ 4, 30000, 30000 },	  { 7, 40000, 40000 },
	{ 20, 50000, 53125 },	{ 12, 56000, 56250 },	  { 8, 60000, 60000 },
	{ 9, 80000, 80000 },	{ 16, 100000, 103125 },	  { 13, 112000, 112500 },
	{ 10, 120000, 120000 }, { 14, 168000, 168750 },	  { 17, 200000, 206250 },
	{ 18, 300000, 309375 }, { 21, 400000, 425000 },	  { 22, 600000, 637500 },
	{ 23, 800000, 850000 }, { 24, 1200000, 1275000 }, { 25, 1600000, 1700000 },
};

const struct softhca_path_rate *softhca_path_rate_by_code(uint32_t code)
{
	for (size_t i = 0; i < SOFTHCA_PATH_RATE_COUNT; i++)
		if (softhca_path_rates[i].code == code)
			return &softhca_path_rates[i];
	return NULL;
}

const struct softhca_path_rate *softhca_path_rate_by_mbps(uint64_t mbps)
{
	const struct softhca_path_rate *rate = softhca_path_rate_at_most(mbps);

	return rate->nominal_mbps == mbps || rate->mbps == mbps ? rate : NULL;
}

const struct softhca_path_rate *softhca_path_rate_at_most(uint64_t mbps)
{
	size_t i = SOFTHCA_PATH_RATE_COUNT - 1;

	while (i && softhca_path_rates[i].nominal_mbps > mbps)
		i--;
	return &softhca_path_rates[i];
}
