/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The modes of a bond, by the kernel's numbers. */
#ifndef COMMON_BOND_MODE_H
#define COMMON_BOND_MODE_H

enum {
	SOFTHCA_BOND_BALANCE_RR,
	SOFTHCA_BOND_ACTIVE_BACKUP,
	SOFTHCA_BOND_BALANCE_XOR,
	SOFTHCA_BOND_BROADCAST,
	SOFTHCA_BOND_8023AD,
	SOFTHCA_BOND_BALANCE_TLB,
	SOFTHCA_BOND_BALANCE_ALB,
	SOFTHCA_BOND_MODE_COUNT,
};

extern const char *const softhca_bond_mode_names[SOFTHCA_BOND_MODE_COUNT];

/* Takes a name in any letter case, or sysfs' "802.3ad 4". -1 for an unknown one. */
int softhca_bond_mode_parse(const char *text);

#endif
