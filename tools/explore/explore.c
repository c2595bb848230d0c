/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* "softhca explore": strict runs with many seeds, or with each verb failing in turn. */
#include "cli.h"
#include "commands.h"
#include "explore/trial.h"
#include "run/descriptors.h"
#include "run/environment.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_RUNS 20

static const char help[] =
	"Usage: softhca explore [--runs N] [OPTION...] [--] COMMAND [ARGUMENT...]\n"
	"       softhca explore --faults [OPTION...] [--] COMMAND [ARGUMENT...]\n"
	"\n"
	"Makes strict runs of COMMAND, each with a new seed and a fresh fabric, until one fails.\n"
	"Then it finds the behaviours that the failure needs, and prints a command that repeats it.\n"
	"\n"
	"  --runs N   at most N seeds (default 20)\n"
	"  --seed N   the first seed (default random)\n"
	"  --faults   instead, fail each verb once at each place that calls it. COMMAND may\n"
	"             then exit with an error, but must not crash, hang or draw an error finding\n"
	"\n"
	"The other options are those of 'softhca run'. Without --timeout, a run has ten minutes,\n"
	"and once one has passed, ten times as long as that took and ten seconds more.\n"
	"The exit status is 0 if every run passed, 1 if one failed, and 125 if softhca fails.\n"
	"\n"
	"Examples:\n"
	"  softhca explore --report findings.sarif -- ctest\n"
	"  softhca explore --profile weakest --runs 100 ./pingpong\n"
	"  softhca explore --faults ./pingpong\n";

static struct findings findings;

static bool has_failed(const struct trial *trial)
{
	return trial->status || trial->has_error;
}

/* A status beyond these signals is more likely main()'s own, such as -ETIMEDOUT. */
static bool was_killed(const struct trial *trial)
{
	int number = trial->status - EXIT_SIGNAL_BASE;

	return (number > 0 && number <= SIGTERM) || number == SIGSYS;
}

/*
 * later_run names any run but the first. A command that has once started may return the statuses
 * above softhca's own for other reasons.
 */
static bool could_not_run(const struct trial *trial, const struct run_options *options,
			  const char *later_run)
{
	if (trial->status < EXIT_RUN_FAILED ||
	    trial->status > (later_run ? EXIT_RUN_FAILED : EXIT_NOT_FOUND))
		return false;
	progress_clear();
	trial_show_output(stderr);
	cli_error("cannot explore '%s': %s ended with status %d", options->command[0],
		  later_run ?: "its first run", trial->status);
	return true;
}

static void show_failure(const struct trial *trial, const char *which)
{
	progress_clear();
	if (trial->status == EXIT_TIMED_OUT)
		cli_error("%s hung", which);
	else if (was_killed(trial))
		cli_error("%s was killed: %s", which, strsignal(trial->status - EXIT_SIGNAL_BASE));
	else if (trial->has_error)
		cli_error("%s drew an error finding", which);
	else
		cli_error("%s exited with status %d", which, trial->status);
	trial_show_output(stdout);
}

static void print_word(const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+=.,/:@%";

	if (*word && !word[strspn(word, plain)]) {
		fprintf(stderr, " %s", word);
		return;
	}
	fputs(" '", stderr);
	for (; *word; word++)
		fputs(*word == '\'' ? "'\\''" : (char[]){ *word, '\0' }, stderr);
	fputc('\'', stderr);
}

/* user_allowed are those behaviours that the user's own words already turn off. */
static void print_command(const struct run_options *options, uint32_t user_allowed)
{
	const struct strict_options *strict = &options->strict;
	uint32_t off = strict_behaviours_of(strict->seed) & strict->allowed_behaviours;

	progress_clear();
	fputs("softhca: to repeat it:\n  softhca run", stderr);
	if (strict->has_seed)
		fprintf(stderr, " --seed %" PRIu64, strict->seed);
	if (strict->failing_call)
		fprintf(stderr, " --fail-call %#" PRIx64, strict->failing_call);
	for (size_t i = 0; i < BEHAVIOUR_COUNT; i++)
		if ((off & ~user_allowed) >> i & 1)
			fprintf(stderr, " --allow %s", behaviour_names[i].name);
	for (size_t i = 0; i < options->word_count; i++)
		print_word(options->words[i]);
	fputs(" --", stderr);
	for (char **word = options->command; *word; word++)
		print_word(*word);
	fputc('\n', stderr);
}

/* A failure may be chance, so it must come twice before a behaviour is thought needless. */
static bool fails_with(struct run_options options, uint32_t behaviours)
{
	bool failed = true;

	options.strict.allowed_behaviours = ~behaviours;
	/* The recordings stay those of the run whose output was shown. */
	options.record = (struct record_options){ 0 };
	for (int i = 0; failed && i < 2; i++) {
		struct trial trial;

		progress_show("narrowing seed %" PRIu64 " down: trying %d behaviours",
			      options.strict.seed, __builtin_popcount(behaviours));
		trial = trial_run(&options, &findings);
		failed = has_failed(&trial);
	}
	return failed;
}

/* One behaviour is usually enough, and runs that pass cost less than those that hang. */
static uint32_t narrow(const struct run_options *options, uint32_t behaviours)
{
	if (!behaviours || fails_with(*options, 0))
		return 0;
	for (uint32_t bit = 1; bit < behaviours; bit <<= 1)
		if (behaviours & bit && fails_with(*options, bit))
			return bit;
	for (uint32_t bit = 1; bit < behaviours; bit <<= 1)
		if (behaviours & bit && __builtin_popcount(behaviours) > 2 &&
		    fails_with(*options, behaviours & ~bit))
			behaviours &= ~bit;
	return behaviours;
}

static void explain_seed(struct run_options *options)
{
	uint32_t user_allowed = options->strict.allowed_behaviours;
	uint32_t all = strict_behaviours_of(options->strict.seed) & ~user_allowed;
	uint32_t needed = narrow(options, all);
	bool repeats = needed != all || fails_with(*options, all);

	progress_clear();
	if (!repeats)
		cli_error("the failure does not come every time, so it cannot be narrowed down");
	else
		cli_error(needed ? "the failure needs:" :
				   "the failure needs none of the behaviours");
	for (size_t i = 0; repeats && i < BEHAVIOUR_COUNT; i++)
		if (needed >> i & 1)
			fprintf(stderr, "  %s: %s\n", behaviour_names[i].name,
				behaviour_names[i].meaning);
	options->strict.allowed_behaviours = ~needed;
	print_command(options, user_allowed);
}

static int explore_seeds(struct run_options *options)
{
	/* Each even seed and the next have every behaviour between them. */
	uint64_t first =
		options->strict.has_seed ? options->strict.seed : strict_random_seed() / 2 * 2;
	uint32_t runs = options->runs ? options->runs : DEFAULT_RUNS;
	char which[96];

	options->strict.has_seed = true;
	for (uint32_t i = 0; i < runs; i++) {
		struct trial trial;

		options->strict.seed = first + i;
		snprintf(which, sizeof(which), "run %u of %u, with seed %" PRIu64 ",", i + 1, runs,
			 first + i);
		progress_show("%s is under way", which);
		trial = trial_run(options, &findings);
		if (could_not_run(&trial, options, i ? which : NULL))
			return EXIT_RUN_FAILED;
		if (has_failed(&trial)) {
			show_failure(&trial, which);
			explain_seed(options);
			return EXIT_FAILURE;
		}
	}
	progress_clear();
	cli_error("%u run%s passed, from seed %" PRIu64 " on", runs, runs == 1 ? "" : "s", first);
	return EXIT_SUCCESS;
}

/* EXIT_SUCCESS if the command coped. */
static int fail_call(struct run_options *options, size_t index)
{
	struct trial trial;

	options->strict.failing_call = strtoull(findings.list[index].message, NULL, 16);
	trial = trial_run(options, &findings);
	if (could_not_run(&trial, options, "a run with a failing call"))
		return EXIT_RUN_FAILED;
	if (!trial.has_error && !was_killed(&trial) && trial.status != EXIT_TIMED_OUT)
		return EXIT_SUCCESS;
	progress_clear();
	finding_print(&findings.list[index]);
	show_failure(&trial, "that run");
	print_command(options, options->strict.allowed_behaviours);
	return EXIT_FAILURE;
}

static size_t count_of(enum finding_kind kind)
{
	size_t count = 0;

	for (size_t i = 0; i < findings.count; i++)
		count += findings.list[i].kind == kind;
	return count;
}

static int explore_faults(struct run_options *options)
{
	size_t calls, done = 0, failures = 0;
	struct trial trial;

	progress_show("listing the calls");
	options->strict.lists_calls = true;
	trial = trial_run(options, &findings);
	options->strict.lists_calls = false;
	if (could_not_run(&trial, options, NULL))
		return EXIT_RUN_FAILED;
	if (has_failed(&trial)) {
		show_failure(&trial, "with no fault at all, the run");
		return EXIT_FAILURE;
	}
	calls = count_of(NOTICE_CALL);
	for (size_t i = 0; done < calls; i++) {
		int status;

		if (findings.list[i].kind != NOTICE_CALL)
			continue;
		progress_show("failing call %zu of %zu", ++done, calls);
		status = fail_call(options, i);
		if (status == EXIT_RUN_FAILED)
			return status;
		failures += status != EXIT_SUCCESS;
	}
	progress_clear();
	cli_error("%zu of %zu calls were made to fail, and %zu of those runs went wrong",
		  count_of(NOTICE_FAILED_CALL), calls, failures);
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_explore(int argc, char **argv)
{
	static struct run_options options;
	const char *report;
	int status;

	if (!environment_shed_shim(argc, argv) || !run_options_parse(argc, argv, &options))
		return EXIT_RUN_FAILED;
	if (options.help) {
		fputs(help, stdout);
		return EXIT_SUCCESS;
	}
	descriptors_reserve_standard();
	signal(SIGCHLD, SIG_DFL);
	report = options.strict.report;
	findings.rules = &options.strict.rules;
	if (report && !findings_write_sarif(&findings, report))
		return EXIT_RUN_FAILED;
	status = options.faults ? explore_faults(&options) : explore_seeds(&options);
	if (report && !findings_write_sarif(&findings, report))
		status = EXIT_RUN_FAILED;
	findings_free(&findings);
	return status;
}
