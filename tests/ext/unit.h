/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* cmocka with the headers that it needs first, and the library under test. */
#ifndef TESTS_EXT_UNIT_H
#define TESTS_EXT_UNIT_H

#include <errno.h>
#include <infiniband/verbs_ext.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define UNUSED __attribute__((unused))

#endif
