/* Reads a command line by the table in option_kinds.c. */
#include "user/cli/options.h"

#include <getopt.h>

#include "user/cli/suggestions.h"
#include "user/source/events.h"

#define FIRST_LONG_OPTION 256
#define OPERAND 1
#define DEFAULT_INTERVAL (10 * SECOND)
#define DEFAULT_SPOOL_SIZE (256 * MIB)
#define DEFAULT_RING_SIZE (8 * MIB)
#define AGENT_RING_SIZE (2 * MIB)
#define DEFAULT_DEPTH 1
#define WAKEUP_INTERVAL (50 * MILLISECOND)

static int code_of(const struct option_kind *kind)
{
	return kind->letter ?: FIRST_LONG_OPTION + (int)(kind - option_kinds);
}

static void describe_to_getopt(unsigned int groups, GString *letters, GArray *long_options)
{
	for (const struct option_kind *kind = option_kinds; kind->name; kind++) {
		if (!(kind->groups & groups))
			continue;

		struct option option = { .name = kind->name,
					 .has_arg = !kind->flag,
					 .val = code_of(kind) };

		g_array_append_val(long_options, option);
		if (kind->letter)
			g_string_append_printf(letters, "%c%s", kind->letter,
					       kind->flag ? "" : ":");
	}
}

static bool refuse_option(const struct options *options, unsigned int groups, const char *argument,
			  GError **error)
{
	g_autofree char *name = g_strndup(argument, strcspn(argument, "="));
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (const struct option_kind *kind = option_kinds; kind->name; kind++) {
		if (kind->groups & groups)
			g_ptr_array_add(names, (char *)kind->name);
	}

	const char *nearest = nearest_word(name + strspn(name, "-"), names);

	if (options->operands->len && (groups & OPTIONS_SAMPLING))
		return fail(error, "unknown option %s; put -- before a command", argument);
	if (nearest)
		return fail(error, "unknown option %s; did you mean --%s?", argument, nearest);
	return fail(error, "unknown option %s", argument);
}

static bool apply(struct options *options, unsigned int groups, int code, const char *argument,
		  GError **error)
{
	if (code == OPERAND) {
		g_ptr_array_add(options->operands, optarg);
		return true;
	}
	if (code == ':')
		return fail(error, "%s needs a value", argument);
	for (const struct option_kind *kind = option_kinds; kind->name; kind++) {
		if (code != code_of(kind))
			continue;
		g_ptr_array_add(options->given, (char *)kind->name);
		if (kind->protocol)
			options->agent.push.target.protocol = kind->protocol;
		if (kind->parse)
			return kind->parse(options, optarg, error);
		if (kind->text) {
			*(const char **)((char *)options + kind->text) = optarg;
			return *optarg || fail(error, "--%s needs a value", kind->name);
		}
		*(bool *)((char *)options + kind->flag) = true;
		return true;
	}
	return refuse_option(options, groups, argument, error);
}

bool options_parse(struct options *options, unsigned int groups, int argc, char **argv,
		   GError **error)
{
	/* "-" keeps operands in place, and ":" tells a missing value from an unknown option. */
	g_autoptr(GString) letters = g_string_new("-:");
	g_autoptr(GArray) long_options = g_array_new(TRUE, FALSE, sizeof(struct option));

	*options = (struct options){
		.record.event = event_find(DEFAULT_EVENT),
		.record.capture = { .ring_size = groups & OPTIONS_AGENT ? AGENT_RING_SIZE
									: DEFAULT_RING_SIZE,
				    .wakeup_interval = WAKEUP_INTERVAL },
		.rendering.depth = DEFAULT_DEPTH,
		.until.time = UINT64_MAX,
		.agent = { .interval = DEFAULT_INTERVAL,
			   .push.max_spool_size = DEFAULT_SPOOL_SIZE,
			   .labels = g_ptr_array_new_with_free_func(g_free) },
		.pids = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.process_names = g_ptr_array_new_with_free_func(g_free),
		.output_paths = g_ptr_array_new(),
		.given = g_ptr_array_new(),
		.operands = g_ptr_array_new(),
	};
	g_autofree char *host = g_strconcat("host=", g_get_host_name(), NULL);

	/* Two hosts must not write to one series. */
	options_add_label(options, host, NULL);
	describe_to_getopt(groups, letters, long_options);
	opterr = 0;
	for (;;) {
		const char *argument = argv[optind];
		int code = getopt_long(argc, argv, letters->str,
				       (struct option *)long_options->data, NULL);

		if (code == -1)
			break;
		if (!apply(options, groups, code, argument, error))
			return false;
	}
	options->command = optind < argc ? &argv[optind] : NULL;
	return true;
}

void options_clear(struct options *options)
{
	g_clear_pointer(&options->rendering.function, pattern_free);
	g_clear_pointer(&options->rendering.callers, pattern_free);
	narrowing_clear(&options->narrowing);
	g_array_unref(options->pids);
	g_ptr_array_unref(options->process_names);
	g_ptr_array_unref(options->agent.labels);
	g_clear_pointer(&options->agent.push.attributes, g_ptr_array_unref);
	g_clear_pointer(&options->agent.push.target.headers, g_ptr_array_unref);
	g_ptr_array_unref(options->output_paths);
	g_ptr_array_unref(options->given);
	g_ptr_array_unref(options->operands);
}

bool options_has(const struct options *options, const char *name)
{
	return g_ptr_array_find_with_equal_func(options->given, name, g_str_equal, NULL);
}
