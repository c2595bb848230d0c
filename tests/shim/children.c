/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* However a child is started, and with whatever environment, it is on the fabric. */
#include "support.h"

#include <spawn.h>
#include <sys/sysmacros.h>

#define SHELL "/bin/sh"
#define ON_FABRIC                                                                   \
	"test -c " UVERBS " && test \"$SOFTHCA_SESSION\" && case $ASAN_OPTIONS in " \
	"*verify_asan_link_order=0*) ;; *) exit 1; esac"

static char *check[] = { "sh", "-c", ON_FABRIC, NULL };
static char *none[] = { NULL };

enum way {
	EXECL,
	EXECLE,
	EXECLP,
	EXECV,
	EXECVE,
	EXECVE_NULL,
	EXECVP,
	EXECVPE,
	FEXECVE,
	SPAWN,
	SPAWNP,
	SYSTEM,
	POPEN,
	WAYS
};

/* NOLINTBEGIN(cert-env33-c): the shell is what is being tested. */
static bool starts_on_fabric(void *way)
{
	pid_t child;

	clearenv();
	switch (*(enum way *)way) {
	case EXECL:
		return !execl(SHELL, "sh", "-c", ON_FABRIC, NULL);
	case EXECLE:
		return !execle(SHELL, "sh", "-c", ON_FABRIC, NULL, none);
	case EXECLP:
		return !execlp("sh", "sh", "-c", ON_FABRIC, NULL);
	case EXECV:
		return !execv(SHELL, check);
	case EXECVE:
		return !execve(SHELL, check, none);
	case EXECVE_NULL:
		return !execve(SHELL, check, environ);
	case EXECVP:
		return !execvp("sh", check);
	case EXECVPE:
		return !execvpe("sh", check, none);
	case FEXECVE:
		return !fexecve(open(SHELL, O_RDONLY), check, none);
	case SPAWN:
		return !posix_spawn(&child, SHELL, NULL, NULL, check, none) && exits_well(child);
	case SPAWNP:
		return !posix_spawnp(&child, "sh", NULL, NULL, check, none) && exits_well(child);
	case SYSTEM:
		return !system(ON_FABRIC);
	default:
		return !pclose(popen(ON_FABRIC, "r"));
	}
}

static bool quoting_survives(__attribute__((unused)) void *unused)
{
	FILE *output;

	clearenv();
	output = MUST_GET(popen("echo \"$0\" 'a  $b' \\'", "r"));
	return !strcmp(line_from(dup(fileno(output))), "sh a  $b '") && !pclose(output) &&
	       WEXITSTATUS(system("exit 7")) == 7 && system(NULL);
}
/* NOLINTEND(cert-env33-c) */

TEST(an_empty_environment_is_repaired)
{
	for (enum way way = 0; way < WAYS; way++)
		if (!holds_in_child(starts_on_fabric, &way))
			fail_msg("way %d left the fabric", way);
}

TEST(a_shell_command_keeps_its_meaning)
{
	assert_true(holds_in_child(quoting_survives, NULL));
}

static bool script_passes(const char *script, char *variable)
{
	char *words[] = { "sh", "-c", (char *)script, NULL }, *variables[] = { variable, NULL };
	pid_t child;

	return !posix_spawn(&child, SHELL, NULL, NULL, words, variables) && exits_well(child);
}

TEST(the_programs_own_lists_are_kept)
{
	assert_true(script_passes(
		"case $LD_PRELOAD in libm.so.6:*/libsofthca-shim.so) ;; *) exit 1; esac; " ON_FABRIC,
		"LD_PRELOAD=libm.so.6"));
	assert_true(script_passes("test $ASAN_OPTIONS = verbosity=0:verify_asan_link_order=0",
				  "ASAN_OPTIONS=verbosity=0"));
}

TEST(an_empty_fabric_variable_leaves)
{
	assert_true(script_passes("test ! -e " DEVICE " && test -z \"$LD_PRELOAD\"",
				  "SOFTHCA_FABRIC="));
}

TEST(spawn_can_open_an_attribute)
{
	char *words[] = { "sh", "-c", "read type && test \"$type\" = '1: CA'", NULL };
	posix_spawn_file_actions_t actions;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	assert_int_equal(
		posix_spawn_file_actions_addopen(&actions, 0, DEVICE "/node_type", O_RDONLY, 0), 0);
	assert_int_equal(posix_spawn(&child, SHELL, &actions, NULL, words, environ), 0);
	assert_true(exits_well(child));
	posix_spawn_file_actions_destroy(&actions);
}

#define INHERITED_FD 20

static bool uses_inherited_fd(void)
{
	struct stat status;

	return !fds_from(FIRST_HIGH_FD, NULL, 0) && !fstat(INHERITED_FD, &status) &&
	       status.st_rdev == makedev(231, 192) && serves_commands(INHERITED_FD);
}

static bool execs_with_context(__attribute__((unused)) void *unused)
{
	dup2(open_context(O_CLOEXEC), INHERITED_FD);
	return !execl("/proc/self/exe", "shim_children", "inherited", NULL);
}

TEST(a_context_outlives_exec)
{
	assert_true(holds_in_child(execs_with_context, NULL));
}

int main(int argc, __attribute__((unused)) char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_empty_environment_is_repaired),
		cmocka_unit_test(a_shell_command_keeps_its_meaning),
		cmocka_unit_test(the_programs_own_lists_are_kept),
		cmocka_unit_test(an_empty_fabric_variable_leaves),
		cmocka_unit_test(spawn_can_open_an_attribute),
		cmocka_unit_test(a_context_outlives_exec),
	};

	if (argc > 1)
		return !uses_inherited_fd();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
