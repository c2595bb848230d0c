/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#ifndef TESTS_MODEL_SUPPORT_H
#define TESTS_MODEL_SUPPORT_H

#include "fabric_file/fabric_file.h"

#include <link_rate.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Files with one device, or with one port, from that one's keys in flow style. */
#define DEVICE(keys) "devices: [{" keys "}]"
#define PORT(keys) DEVICE("ports: [{" keys "}]")

/* What the reader has said, a line for each message, since forget_messages(). */
extern char messages[];
void keep_message(const char *message);
void forget_messages(void);

int read_file(const char *path, struct model_fabric *fabric, fabric_file_say *say);

/* Fails the test if the text is refused. */
struct model_fabric parse(const char *text);

void assert_gid(const struct model_gid *gid, const char *address, enum model_gid_type type,
		const char *netdev);
void assert_contains(const char *text, const char *part);
void assert_same_fabric(const struct model_fabric *a, const struct model_fabric *b);

#endif
