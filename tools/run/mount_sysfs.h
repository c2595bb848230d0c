/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#ifndef TOOLS_RUN_MOUNT_SYSFS_H
#define TOOLS_RUN_MOUNT_SYSFS_H

#include <stdbool.h>

/*
 * Moves this process into a mount namespace whose /sys/class/infiniband* are those of the tree at
 * sysfs, for programs that the shim cannot reach. Reports a failure itself.
 */
bool mount_sysfs(const char *sysfs);

#endif
