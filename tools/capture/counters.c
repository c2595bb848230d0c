/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Only the counters of trouble are kept. Those of traffic start from 0, to count the replay's. */
#include "capture.h"

#include <sysfs_read.h>

#include <errno.h>
#include <string.h>

#define TROUBLE_COUNT MODEL_PORT_XMIT_DATA

void capture_counters(const struct folder *port, struct model_counters *counters)
{
	const struct folder folder = subfolder(port->path, "counters");
	uint32_t absent = 0, failed = 0;
	char text[FILE_TEXT_SIZE];

	if (!softhca_sysfs_exists(port->path, "counters")) {
		counters->missing = MODEL_ALL_COUNTERS;
		return;
	}
	for (size_t i = 0; i < TROUBLE_COUNT; i++) {
		int error = softhca_sysfs_read_number(&counters->start[i], folder.path, "%s",
						      model_counter_names[i]);

		absent |= error == ENOENT ? 1U << i : 0;
		failed |= error && error != ENOENT ? 1U << i : 0;
	}
	counters->missing = absent | failed;

	/* When they all fail there is one cause: the port has no performance management agent. */
	if (failed && counters->missing == (1U << TROUBLE_COUNT) - 1) {
		softhca_sysfs_read(text, sizeof(text), folder.path, "%s",
				   model_counter_names[__builtin_ctz(failed)]);
		counters->no_pma = strstr(text, "no PMA");
		counters->missing = counters->no_pma ? 0 : MODEL_ALL_COUNTERS;
		warn_of(port, "counters", "none can be read; the port will count nothing");
		return;
	}
	for (size_t i = 0; i < TROUBLE_COUNT; i++)
		if (failed & 1U << i)
			warn_of(&folder, model_counter_names[i], "not a number; leaving it out");
}
