#include "user/cli/options.h"

#include <getopt.h>

#include "user/cli/outputs.h"
#include "user/cli/quantities.h"
#include "user/format/pprof/pprof.h"
#include "user/profile/call_tree.h"
#include "user/profile/thread_states.h"
#include "user/push/pyroscope.h"
#include "user/source/events.h"

#define ANY_COMMAND UINT_MAX
#define FIRST_LONG_OPTION 256
#define OPERAND 1
#define MAX_FREQUENCY 100000
#define MIN_INTERVAL (100 * MILLISECOND)
#define DEFAULT_INTERVAL (10 * SECOND)
#define DEFAULT_SPOOL_SIZE (256 * MIB)
#define MIN_RING_SIZE (16 * KIB)
#define MAX_RING_SIZE GIB
#define DEFAULT_RING_SIZE (8 * MIB)
#define AGENT_RING_SIZE (2 * MIB)
#define DEFAULT_DEPTH 1
#define WAKEUP_INTERVAL (50 * MILLISECOND)

struct option_kind {
	const char *name;
	char letter;
	unsigned int groups;
	/* A switch sets the bool at this offset, and a text the string; any other has a parser. */
	size_t flag;
	size_t text;
	bool (*parse)(struct options *options, const char *text, GError **error);
};

static bool parse_duration(struct options *options, const char *text, GError **error)
{
	return take_duration(&options->duration, text, error);
}

static bool parse_interval(struct options *options, const char *text, GError **error)
{
	return take_duration(&options->agent.interval, text, error) &&
	       (options->agent.interval >= MIN_INTERVAL ||
		fail(error, "an interval of %s is too short; give at least 0.1", text));
}

static bool parse_buffer(struct options *options, const char *text, GError **error)
{
	uint64_t size = size_in(text);

	if (size < MIN_RING_SIZE || size > MAX_RING_SIZE)
		return fail(error, "'%s' is not a buffer size; give one from 16k to 1g", text);
	options->record.capture.ring_size = UINT32_C(1) << g_bit_storage(size - 1);
	return true;
}

static bool parse_spool_size(struct options *options, const char *text, GError **error)
{
	options->agent.push.max_spool_size = size_in(text);
	return size_in(text) || fail(error, "'%s' is not a size; try 64M or 1G", text);
}

/* Here 30m is minutes, and 30M is megabytes. */
static bool parse_keep(struct options *options, const char *text, GError **error)
{
	struct profile_directory *directory = &options->agent.directory;
	g_auto(GStrv) parts = g_strsplit(*text ? text : ",", ",", -1);

	for (char **part = parts; *part; part++) {
		bool has_unit = (*part)[strspn(*part, "0123456789.")];

		if (has_unit && duration_in(*part) && !g_str_has_suffix(*part, "M"))
			directory->max_age = duration_in(*part);
		else if (has_unit && size_in(*part))
			directory->max_size = size_in(*part);
		else
			return fail(
				error,
				"cannot keep '%s'; give an age such as 90m or 7d, or a size such as 500M",
				*part);
	}
	return true;
}

static bool parse_label(struct options *options, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, "=", 2);
	GPtrArray *labels = options->agent.labels;

	if (g_strv_length(parts) != 2)
		return fail(error, "'%s' is not a label; give KEY=VALUE", text);
	if (!series_check_label(parts[0], parts[1], error))
		return false;
	for (guint i = 0; i < labels->len; i += 2) {
		if (!strcmp(labels->pdata[i], parts[0]))
			g_ptr_array_remove_range(labels, i, 2);
	}
	g_ptr_array_add(labels, g_strdup(parts[0]));
	g_ptr_array_add(labels, g_strdup(parts[1]));
	return labels->len <= 2 * MAX_GIVEN_LABELS ||
	       fail(error, "there are over %d labels, with host; give fewer", MAX_GIVEN_LABELS);
}

static bool parse_since(struct options *options, const char *text, GError **error)
{
	return take_moment(&options->since, text, error);
}

static bool parse_until(struct options *options, const char *text, GError **error)
{
	return take_moment(&options->until, text, error);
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
	g_autofree char *names = event_names();

	options->record.event = event_find(text);
	return options->record.event ||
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
	static const char *const keys[] = { "pid", "thread", "tier", "line", "kind", "state" };
	g_auto(GStrv) parts = g_strsplit(*text ? text : ",", ",", -1);

	for (char **part = parts; *part; part++) {
		size_t i = 0;

		while (i < G_N_ELEMENTS(keys) && strcmp(keys[i], *part) != 0)
			i++;
		if (i == G_N_ELEMENTS(keys))
			return fail(
				error,
				"cannot split by '%s'; choose from pid, thread, tier, line, kind, state",
				*part);
		options->rendering.split |= 1U << i;
	}
	return true;
}

static bool parse_states(struct options *options, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(*text ? text : ",", ",", -1);

	for (char **part = parts; *part; part++) {
		if (!states_named(*part))
			return fail(
				error,
				"unknown state '%s'; choose from running, runnable, sleeping, io, off-cpu",
				*part);
		options->record.states |= states_named(*part);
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

static bool parse_output(struct options *options, const char *text, GError **error)
{
	g_ptr_array_add(options->output_paths, (char *)text);
	return *text || fail(error, "a path is empty; give a file name");
}

#define SWITCH(member) .flag = offsetof(struct options, member)
#define TEXT(member) .text = offsetof(struct options, member)

static const struct option_kind kinds[] = {
	{ "pid", 'p', OPTIONS_PIDS, .parse = parse_pids },
	{ "all", 'a', OPTIONS_SAMPLING, SWITCH(takes_all) },
	{ "native", 0, OPTIONS_SAMPLING, SWITCH(record.takes_native) },
	{ "cgroup", 0, OPTIONS_SAMPLING, TEXT(record.capture.cgroup) },
	{ "duration", 'd', OPTIONS_SAMPLING, .parse = parse_duration },
	{ "frequency", 'F', OPTIONS_SAMPLING, .parse = parse_frequency },
	{ "event", 'e', OPTIONS_SAMPLING, .parse = parse_event },
	{ "state", 0, OPTIONS_SAMPLING | OPTIONS_OUTPUT, .parse = parse_states },
	{ "unwind", 0, OPTIONS_SAMPLING, .parse = parse_unwind },
	{ "map", 0, OPTIONS_SAMPLING, TEXT(record.table) },
	{ "no-env", 0, OPTIONS_SAMPLING, SWITCH(leaves_environment) },
	{ "enable-maps", 0, OPTIONS_SAMPLING, SWITCH(record.asks_for_tables) },
	{ "precise", 0, OPTIONS_SAMPLING, SWITCH(record.asks_for_precision) },
	{ "debuginfod", 0, OPTIONS_SAMPLING, SWITCH(record.asks_debuginfod) },
	{ "buffer", 0, OPTIONS_SAMPLING, .parse = parse_buffer },
	{ "force", 0, OPTIONS_SAMPLING, SWITCH(record.capture.ignore_kernel_bugs) },
	{ "verbose", 'v', OPTIONS_SAMPLING, SWITCH(record.capture.verbose) },
	{ "output", 'o', OPTIONS_OUTPUT, .parse = parse_output },
	{ "format", 'f', OPTIONS_OUTPUT, .parse = parse_format },
	{ "split", 0, OPTIONS_OUTPUT, .parse = parse_split },
	{ "stats", 0, OPTIONS_OUTPUT, TEXT(stats_path) },
	{ "depth", 0, OPTIONS_OUTPUT, .parse = parse_depth },
	{ "function", 0, OPTIONS_OUTPUT, .parse = parse_function },
	{ "asm", 0, OPTIONS_SAMPLING, SWITCH(record.keeps_code) },
	{ "value", 0, OPTIONS_INPUT, TEXT(value_type) },
	{ "since", 0, OPTIONS_SPAN, .parse = parse_since },
	{ "until", 0, OPTIONS_SPAN, .parse = parse_until },
	{ "interval", 0, OPTIONS_AGENT, .parse = parse_interval },
	{ "dir", 0, OPTIONS_AGENT, TEXT(agent.directory.path) },
	{ "keep", 0, OPTIONS_AGENT, .parse = parse_keep },
	{ "label", 0, OPTIONS_AGENT, .parse = parse_label },
	{ "dwarf", 0, OPTIONS_SAMPLING, SWITCH(reads_all_dwarf) },
	{ "push", 0, OPTIONS_AGENT, TEXT(agent.push.target.url) },
	{ "tenant", 0, OPTIONS_AGENT, TEXT(agent.push.target.tenant) },
	{ "token-file", 0, OPTIONS_AGENT, TEXT(agent.push.target.token_file) },
	{ "basic-auth-file", 0, OPTIONS_AGENT, TEXT(agent.push.target.basic_auth_file) },
	{ "ca-file", 0, OPTIONS_AGENT, TEXT(agent.push.target.ca_file) },
	{ "spool", 0, OPTIONS_AGENT, TEXT(agent.push.spool) },
	{ "spool-size", 0, OPTIONS_AGENT, .parse = parse_spool_size },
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
			(struct option){ kinds[i].name, !kinds[i].flag, NULL, code_of(i) };
		if (kinds[i].letter)
			g_string_append_printf(letters, "%c%s", kinds[i].letter,
					       kinds[i].flag ? "" : ":");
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
		g_ptr_array_add(options->given, (char *)kinds[i].name);
		if (kinds[i].parse)
			return kinds[i].parse(options, optarg, error);
		if (kinds[i].text) {
			*(const char **)((char *)options + kinds[i].text) = optarg;
			return *optarg || fail(error, "--%s needs a value", kinds[i].name);
		}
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
	/* "-" keeps operands in place, and ":" tells a missing value from an unknown option. */
	g_autoptr(GString) letters = g_string_new("-:");
	struct option long_options[G_N_ELEMENTS(kinds) + 1] = { 0 };

	*options = (struct options){
		.record.event = event_find(DEFAULT_EVENT),
		.record.capture = { .ring_size = groups & OPTIONS_AGENT ? AGENT_RING_SIZE
									: DEFAULT_RING_SIZE,
				    .wakeup_interval = WAKEUP_INTERVAL },
		.rendering.depth = DEFAULT_DEPTH,
		.until = UINT64_MAX,
		.agent = { .interval = DEFAULT_INTERVAL,
			   .push.max_spool_size = DEFAULT_SPOOL_SIZE,
			   .labels = g_ptr_array_new_with_free_func(g_free) },
		.pids = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.output_paths = g_ptr_array_new(),
		.given = g_ptr_array_new(),
		.operands = g_ptr_array_new(),
	};
	g_autofree char *host = g_strconcat("host=", g_get_host_name(), NULL);

	/* Two hosts must not write to one series. */
	parse_label(options, host, NULL);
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
	g_ptr_array_unref(options->agent.labels);
	g_ptr_array_unref(options->output_paths);
	g_ptr_array_unref(options->given);
	g_ptr_array_unref(options->operands);
}

bool options_has(const struct options *options, const char *name)
{
	return g_ptr_array_find_with_equal_func(options->given, name, g_str_equal, NULL);
}
