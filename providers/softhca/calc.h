/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Vector calculations, which libibverbs-ext reaches through <softhca/provider_extras.h>. */
#ifndef SOFTHCA_CALC_H
#define SOFTHCA_CALC_H

#include "context.h"

/* Reads the capabilities that posting checks requests against. */
int softhca_load_calc_caps(struct ibv_context *context);

#endif
