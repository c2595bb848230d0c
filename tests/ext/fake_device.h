/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Another vendor's device, for what the emulator can't show: other driver ids, codes from the
 * future and odd sysfs. It answers the library's ioctls, which the linker sends here.
 */
#ifndef TESTS_EXT_FAKE_DEVICE_H
#define TESTS_EXT_FAKE_DEVICE_H

#include "saved_tree.h"
#include "unit.h"

#define FAKE_PORT "class/infiniband/fake0/ports/1/"
#define FAKE_GID_SLOTS 16

extern struct fake_device {
	struct ibv_context *ctx;
	uint32_t driver_id;
	int ioctl_error; /* of every ioctl */
	int speed_error, gid_error;
	unsigned int ioctl_count;
	uint64_t speed;
	struct ibv_port_attr port; /* of its only port */
	uint32_t active_speed_ex;
	struct ibv_gid_entry gids[FAKE_GID_SLOTS];
} fake;

/* An active 4X EDR InfiniBand port, with no speed verb and no GIDs. */
int fake_set_up(void **state);
int fake_tear_down(void **state);
#define fake_test(function) cmocka_unit_test_setup_teardown(function, fake_set_up, fake_tear_down)

/* Fills a slot for the ioctl and in sysfs. Any netdev but "lo" is another namespace's. */
void fake_put_gid(uint32_t index, const char *address, enum ibv_gid_type type, const char *netdev);

#endif
