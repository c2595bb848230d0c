/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The two fields of a P_Key. */
#ifndef COMMON_PKEY_H
#define COMMON_PKEY_H

#define PKEY_FULL_MEMBER 0x8000
#define PKEY_PARTITION 0x7fff

#endif
