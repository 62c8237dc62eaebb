#include "user/cli/options.h"

#include <getopt.h>

#include "user/cli/outputs.h"
#include "user/profile/call_tree.h"

#define ANY_COMMAND UINT_MAX
#define FIRST_LONG_OPTION 256
#define OPERAND 1
#define MAX_FREQUENCY 100000
#define MAX_DURATION_SECONDS 1e9
#define MIN_RING_SIZE (16 * KIB)
#define MAX_RING_SIZE GIB
#define DEFAULT_RING_SIZE (8 * MIB)
#define DEFAULT_DEPTH 1
#define WAKEUP_INTERVAL (10 * MILLISECOND)

struct option_kind {
	const char *name;
	char letter;
	unsigned int groups;
	/* A switch sets the bool at this offset; any other option has a parser. */
	size_t flag;
	bool (*parse)(struct options *options, const char *text, GError **error);
};

struct unit {
	const char *suffix;
	uint64_t factor;
};

/* 0 if the text is not a positive number with one of the units. */
static double parse_quantity(const char *text, const struct unit *units)
{
	size_t digits = strspn(text, "0123456789.");
	char *end = NULL;
	double number = g_ascii_strtod(text, &end);

	for (; digits && end == text + digits && units->suffix; units++) {
		if (!g_ascii_strcasecmp(end, units->suffix))
			return number * (double)units->factor;
	}
	return 0;
}

static bool parse_duration(struct options *options, const char *text, GError **error)
{
	static const struct unit units[] = { { "", SECOND },	     { "s", SECOND },
					     { "ms", MILLISECOND },  { "m", 60 * SECOND },
					     { "h", 3600 * SECOND }, { NULL, 0 } };
	double duration = parse_quantity(text, units);

	if (duration < 1 || duration > MAX_DURATION_SECONDS * (double)SECOND)
		return fail(error, "'%s' is not a duration; try 30, 0.5, 90s or 2m", text);
	options->duration = (uint64_t)duration;
	return true;
}

static bool parse_buffer(struct options *options, const char *text, GError **error)
{
	static const struct unit units[] = {
		{ "", 1 }, { "k", KIB }, { "m", MIB }, { "g", GIB }, { NULL, 0 }
	};
	double size = parse_quantity(text, units);

	if (size < (double)MIN_RING_SIZE || size > (double)MAX_RING_SIZE)
		return fail(error, "'%s' is not a buffer size; give one from 16k to 1g", text);
	options->record.capture.ring_size = UINT32_C(1) << g_bit_storage((gulong)size - 1);
	return true;
}

static bool parse_frequency(struct options *options, const char *text, GError **error)
{
	guint64 frequency;

	if (!g_ascii_string_to_unsigned(text, 10, 1, MAX_FREQUENCY, &frequency, NULL))
		return fail(error,
			    "'%s' is not a frequency; give a whole number of Hz from 1 to %d", text,
			    MAX_FREQUENCY);
	options->record.capture.frequency = (uint32_t)frequency;
	return true;
}

static bool parse_pids(struct options *options, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_strsplit_set(text, ", \n", -1);
	guint before = options->pids->len;
	guint64 number;

	for (char **part = parts; *part; part++) {
		if (!**part)
			continue;
		if (!g_ascii_string_to_unsigned(*part, 10, 1, INT32_MAX, &number, NULL))
			return fail(error, "'%s' is not a pid; give numbers, as in -p 12,34",
				    *part);

		uint32_t pid = (uint32_t)number;

		g_array_append_val(options->pids, pid);
	}
	return options->pids->len > before || fail(error, "-p got no pid; give one, as in -p 12");
}

static bool parse_event(struct options *options, const char *text, GError **error)
{
	g_autofree char *names = perf_event_kind_names();

	options->record.capture.event = perf_event_kind_find(text);
	return options->record.capture.event ||
	       fail(error, "unknown event '%s'; choose from %s", text, names);
}

static bool parse_format(struct options *options, const char *text, GError **error)
{
	g_autofree char *names = format_names();

	options->format = format_find(text);
	return options->format || fail(error, "unknown format '%s'; choose from %s", text, names);
}

static bool parse_split(struct options *options, const char *text, GError **error)
{
	/* In the order of the bits of enum split. */
	static const char *const keys[] = { "pid", "thread", "tier", "line", "kind" };
	g_auto(GStrv) parts = g_strsplit(*text ? text : ",", ",", -1);

	for (char **part = parts; *part; part++) {
		size_t i = 0;

		while (i < G_N_ELEMENTS(keys) && strcmp(keys[i], *part) != 0)
			i++;
		if (i == G_N_ELEMENTS(keys))
			return fail(
				error,
				"cannot split by '%s'; choose from pid, thread, tier, line, kind",
				*part);
		options->rendering.split |= 1U << i;
	}
	return true;
}

static bool parse_unwind(struct options *options, const char *text, GError **error)
{
	options->record.capture.frame_pointers_only = !strcmp(text, "fp");
	return !strcmp(text, "fp") || !strcmp(text, "copy") ||
	       fail(error, "unknown way to unwind '%s'; choose from copy, fp", text);
}

static bool parse_depth(struct options *options, const char *text, GError **error)
{
	guint64 depth = UINT_MAX;

	if (strcmp(text, "all") != 0 &&
	    !g_ascii_string_to_unsigned(text, 10, 0, UINT_MAX, &depth, NULL))
		return fail(error, "'%s' is not a depth; give a number, or all", text);
	options->rendering.depth = (unsigned int)depth;
	return true;
}

/* What is no regular expression, as many a function's name is not, stands for itself. */
static bool parse_function(struct options *options, const char *text, GError **error)
{
	g_autofree char *literal = g_regex_escape_string(text, -1);
	GRegex **function = &options->rendering.function;

	g_clear_pointer(function, g_regex_unref);
	*function = g_regex_new(text, 0, 0, NULL);
	if (!*function)
		*function = g_regex_new(literal, 0, 0, error);
	return *function;
}

static bool take_path(const char **path, const char *text, GError **error)
{
	*path = text;
	return *text || fail(error, "a path is empty; give a file name");
}

static bool parse_output(struct options *options, const char *text, GError **error)
{
	g_ptr_array_add(options->output_paths, (char *)text);
	return take_path(&text, text, error);
}

static bool parse_stats(struct options *options, const char *text, GError **error)
{
	return take_path(&options->stats_path, text, error);
}

static bool parse_cgroup(struct options *options, const char *text, GError **error)
{
	return take_path(&options->record.capture.cgroup, text, error);
}

static bool parse_map(struct options *options, const char *text, GError **error)
{
	return take_path(&options->record.table, text, error);
}

#define SWITCH(member) .flag = offsetof(struct options, member)

static const struct option_kind kinds[] = {
	{ "pid", 'p', OPTIONS_PIDS, .parse = parse_pids },
	{ "all", 'a', OPTIONS_SAMPLING, SWITCH(takes_all) },
	{ "native", 0, OPTIONS_SAMPLING, SWITCH(record.takes_native) },
	{ "cgroup", 0, OPTIONS_SAMPLING, .parse = parse_cgroup },
	{ "duration", 'd', OPTIONS_SAMPLING, .parse = parse_duration },
	{ "frequency", 'F', OPTIONS_SAMPLING, .parse = parse_frequency },
	{ "event", 'e', OPTIONS_SAMPLING, .parse = parse_event },
	{ "unwind", 0, OPTIONS_SAMPLING, .parse = parse_unwind },
	{ "map", 0, OPTIONS_SAMPLING, .parse = parse_map },
	{ "no-env", 0, OPTIONS_SAMPLING, SWITCH(leaves_environment) },
	{ "enable-maps", 0, OPTIONS_SAMPLING, SWITCH(record.asks_for_tables) },
	{ "debuginfod", 0, OPTIONS_SAMPLING, SWITCH(record.asks_debuginfod) },
	{ "buffer", 0, OPTIONS_SAMPLING, .parse = parse_buffer },
	{ "force", 0, OPTIONS_SAMPLING, SWITCH(record.capture.ignore_kernel_bugs) },
	{ "verbose", 'v', OPTIONS_SAMPLING, SWITCH(record.capture.verbose) },
	{ "output", 'o', OPTIONS_OUTPUT, .parse = parse_output },
	{ "format", 'f', OPTIONS_OUTPUT, .parse = parse_format },
	{ "split", 0, OPTIONS_OUTPUT, .parse = parse_split },
	{ "stats", 0, OPTIONS_OUTPUT, .parse = parse_stats },
	{ "depth", 0, OPTIONS_OUTPUT, .parse = parse_depth },
	{ "function", 0, OPTIONS_OUTPUT, .parse = parse_function },
	{ "asm", 0, OPTIONS_SAMPLING, SWITCH(record.keeps_code) },
	{ "json", 0, OPTIONS_JSON, SWITCH(json) },
	{ "help", 'h', ANY_COMMAND, SWITCH(wants_help) },
	{ "version", 'V', ANY_COMMAND, SWITCH(wants_version) },
};

static int code_of(size_t kind)
{
	return kinds[kind].letter ? kinds[kind].letter : FIRST_LONG_OPTION + (int)kind;
}

static void describe_to_getopt(unsigned int groups, GString *letters, struct option *long_options)
{
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		if (kinds[i].groups != ANY_COMMAND && !(kinds[i].groups & groups))
			continue;
		*long_options++ =
			(struct option){ kinds[i].name, kinds[i].parse != NULL, NULL, code_of(i) };
		if (kinds[i].letter)
			g_string_append_printf(letters, "%c%s", kinds[i].letter,
					       kinds[i].parse ? ":" : "");
	}
}

static bool apply(struct options *options, int code, const char *argument, GError **error)
{
	if (code == OPERAND) {
		g_ptr_array_add(options->operands, optarg);
		return true;
	}
	if (code == ':')
		return fail(error, "%s needs a value", argument);
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		if (code != code_of(i))
			continue;
		if (kinds[i].parse)
			return kinds[i].parse(options, optarg, error);
		*(bool *)((char *)options + kinds[i].flag) = true;
		return true;
	}
	if (options->operands->len)
		return fail(error, "unknown option %s; put -- before a command", argument);
	return fail(error, "unknown option %s", argument);
}

bool options_parse(struct options *options, unsigned int groups, int argc, char **argv,
		   GError **error)
{
	/* "-" keeps operands in their place, and ":" tells a missing value from an unknown option.
	 */
	g_autoptr(GString) letters = g_string_new("-:");
	struct option long_options[G_N_ELEMENTS(kinds) + 1] = { 0 };

	*options = (struct options){
		.record.capture = { .event = perf_event_kind_find("cpu"),
				    .ring_size = DEFAULT_RING_SIZE,
				    .wakeup_interval = WAKEUP_INTERVAL },
		.rendering.depth = DEFAULT_DEPTH,
		.pids = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.output_paths = g_ptr_array_new(),
		.operands = g_ptr_array_new(),
	};
	describe_to_getopt(groups, letters, long_options);
	opterr = 0;
	for (;;) {
		const char *argument = argv[optind];
		int code = getopt_long(argc, argv, letters->str, long_options, NULL);

		if (code == -1)
			break;
		if (!apply(options, code, argument, error))
			return false;
	}
	options->command = optind < argc ? &argv[optind] : NULL;
	return true;
}

void options_clear(struct options *options)
{
	g_clear_pointer(&options->rendering.function, g_regex_unref);
	g_array_unref(options->pids);
	g_ptr_array_unref(options->output_paths);
	g_ptr_array_unref(options->operands);
}
