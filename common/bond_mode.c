/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "bond_mode.h"

#include <string.h>
#include <strings.h>

const char *const softhca_bond_mode_names[SOFTHCA_BOND_MODE_COUNT] = {
	"balance-rr", "active-backup", "balance-xor", "broadcast",
	"802.3ad",    "balance-tlb",   "balance-alb",
};

int softhca_bond_mode_parse(const char *text)
{
	size_t length = strcspn(text, " \n");

	for (int mode = 0; mode < SOFTHCA_BOND_MODE_COUNT; mode++) {
		const char *name = softhca_bond_mode_names[mode];

		if (strlen(name) == length && !strncasecmp(name, text, length))
			return mode;
	}
	return -1;
}
