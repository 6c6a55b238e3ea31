// SPDX-License-Identifier: GPL-2.0
/* Settings, times and function names, as people type them. */
#include <string.h>
#include "image/object.h"
#include "options/capture_config.h"
#include "options/time_option.h"
#include "kselftest_harness.h"

TEST(time_has_one_syntax)
{
	static const struct {
		const char *text;
		size_t count;
		struct time_range last;
	} good[] = {
		{ "812.35,812.36", 1, { { 812350000000, false }, { 812360000000, false } } },
		{ " 10 ms , 20MS\r\n", 1, { { 10000000, true }, { 20000000, true } } },
		{ "99999999.000000001,",
		  1,
		  { { 99999999000000001, false }, { TIME_NEVER, false } } },
		{ ",.5", 1, { { 0, false }, { 500000000, false } } },
		{ "1.5,2 7,1s", 2, { { 7000000000, false }, { 1000000000, true } } },
	};
	static const char *const bad[] = { "",	  "5",	   "1,2,3",   "2,1",	      "1x,2",
					   "-1,", "1..2,", "5ms,1ms", "99999999999,", ".,." };
	struct time_ranges ranges = {};

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		const struct time_range *last;

		ranges.len = 0;
		ASSERT_EQ(0, time_option__parse(&ranges, good[i].text, NULL));
		ASSERT_EQ(good[i].count, ranges.len);
		last = &ranges.items[ranges.len - 1];
		EXPECT_EQ(good[i].last.from.ns, last->from.ns);
		EXPECT_EQ(good[i].last.from.relative, last->from.relative);
		EXPECT_EQ(good[i].last.to.ns, last->to.ns);
		EXPECT_EQ(good[i].last.to.relative, last->to.relative);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_EQ(-EINVAL, time_option__parse(&ranges, bad[i], NULL))
		TH_LOG("'%s'", bad[i]);
	}
	vec_free(&ranges);
}

TEST(function_names_have_one_rule)
{
	static const struct {
		const char *symbol;
		const char *name;
		enum name_match match;
	} cases[] = {
		{ "f", "f", NAME_EQUAL },
		{ "f@@V_1", "f", NAME_EQUAL },
		{ "f@plt", "f", NAME_DIFFERS },
		{ "f@plt", "f@plt", NAME_EQUAL },
		{ "f.isra.0", "f", NAME_CLONE },
		{ "f.cold", "f", NAME_CLONE },
		{ "f.cold", "f.cold", NAME_EQUAL },
		{ "foo", "f", NAME_DIFFERS },
		{ "main.partition", "main", NAME_DIFFERS },
		{ "_ZN1a1fEv", "a::f", NAME_EQUAL },
		{ "_ZN1a1fEv", "_ZN1a1fEv", NAME_EQUAL },
		{ "_ZN1a1fEv", "f", NAME_DIFFERS },
		{ "_ZN1a1fEv.cold", "a::f.cold", NAME_EQUAL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(cases[i].match, symbol_name__match(cases[i].symbol, cases[i].name))
		TH_LOG("%s as %s", cases[i].symbol, cases[i].name);
	}
}

/* @pairs has names and values, and ends with NULL. */
static int configure(struct capture_config **config, unsigned int scope, const char *const *pairs,
		     struct rtit_error *error)
{
	json_t *json = json_object();
	int err = 0;

	for (; !err && *pairs; pairs += 2)
		err = setting__parse(setting__find(capture_settings, pairs[0], ~0U), pairs[1],
				     scope == IN_API ? IN_FILE : scope, json, error);
	err = err ?: capture_config__new(config, json, scope, NULL, error);
	json_decref(json);
	return err;
}

TEST(a_setting_means_the_same_in_each_scope)
{
	static const char *const pairs[] = { "cpus",	     "0, 2-3", "buffer_size", "0.5 MiB",
					     "on",	     "f",      "on",	      "g@./lib",
					     "min_interval", "250ms",  NULL };
	static const unsigned int scopes[] = { IN_CLI, IN_FILE, IN_API };
	struct capture_config *config = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++) {
		ASSERT_EQ(0, configure(&config, scopes[i], pairs, NULL));
		EXPECT_EQ(512 * 1024, config->options.aux_size);
		EXPECT_EQ(250000000, config->watch.min_interval);
		ASSERT_EQ(2, config->watch.nr_triggers);
		EXPECT_STREQ("./lib", config->triggers[1].file);
		EXPECT_FALSE(config->totals);
		capture_config__free(config);
	}
}

TEST(a_conflict_is_spelled_as_in_its_scope)
{
	static const char *const pairs[] = { "cpus", "0", "per_thread", "yes", NULL };
	static const struct {
		unsigned int scope;
		const char *text;
	} cases[] = {
		{ IN_CLI, "--per-thread does not go with -C" },
		{ IN_FILE, "per-thread does not go with cpus" },
		{ IN_API, "\"per_thread\" does not go with \"cpus\"" },
	};
	struct capture_config *config;
	struct rtit_error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_EQ(-EINVAL, configure(&config, cases[i].scope, pairs, &error));
		EXPECT_STREQ(cases[i].text, strtok(error.message, ":"));
	}
}

TEST_HARNESS_MAIN
