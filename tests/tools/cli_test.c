/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "cli.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void assert_shown_as(const char *text, const char *expected)
{
	char *shown;
	size_t size;
	FILE *stream = open_memstream(&shown, &size);

	assert_non_null(stream);
	cli_put_text(stream, text);
	fclose(stream);
	assert_string_equal(shown, expected);
	free(shown);
}

static void text_is_escaped(void **state)
{
	(void)state;
	assert_shown_as("plain ~ é € 😀", "plain ~ é € 😀");
	assert_shown_as("\033[2J\t\n\x7f", "\\x1b[2J\\x09\\x0a\\x7f");
	assert_shown_as("\xc2\x9b \x9b", "\\xc2\\x9b \\x9b");	     /* C1 controls */
	assert_shown_as("\xc0\x9b", "\\xc0\\x9b");		     /* an overlong ESC */
	assert_shown_as("\xed\xa0\x80", "\\xed\\xa0\\x80");	     /* a surrogate */
	assert_shown_as("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"); /* past Unicode */
	assert_shown_as("\xe2\x82", "\\xe2\\x82");		     /* cut short */
}

static void numbers_are_decimal_or_hexadecimal(void **state)
{
	static const char *const bad[] = { "", " 7", "+7", "-1", "7x", "0x", "0", "256", "1e1" };
	uint64_t number;

	(void)state;
	assert_true(cli_parse_number("n", "010", 1, 255, &number));
	assert_int_equal(number, 10);
	assert_true(cli_parse_number("n", "0XfF", 1, 255, &number));
	assert_int_equal(number, 255);
	for (size_t i = 0; i < sizeof(bad) / sizeof(bad[0]); i++)
		assert_false(cli_parse_number("n", bad[i], 1, 255, &number));
	assert_false(cli_parse_number("n", "18446744073709551616", 0, UINT64_MAX, &number));
}

static void targets_have_an_optional_port(void **state)
{
	static const char *const bad[] = { "", "/1", "a/", "a/x", "a/1/2", "a/-1", "a/65536" };
	struct cli_target target;
	char too_long[sizeof(target.device) + 1] = { 0 };

	(void)state;
	assert_true(cli_parse_target("mlx5_0/2", &target));
	assert_string_equal(target.device, "mlx5_0");
	assert_true(target.has_port);
	assert_int_equal(target.port, 2);
	assert_true(cli_parse_target("a", &target));
	assert_string_equal(target.device, "a");
	assert_false(target.has_port);
	for (size_t i = 0; i < sizeof(bad) / sizeof(bad[0]); i++)
		assert_false(cli_parse_target(bad[i], &target));
	memset(too_long, 'x', sizeof(target.device));
	assert_false(cli_parse_target(too_long, &target));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_is_escaped),
		cmocka_unit_test(numbers_are_decimal_or_hexadecimal),
		cmocka_unit_test(targets_have_an_optional_port),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
