/* The table of options, and the parsers of their values. */
#include "user/cli/options.h"
#include "user/cli/quantities.h"
#include "user/format/pprof/pprof.h"
#include "user/format/registry.h"
#include "user/profile/call_tree.h"
#include "user/profile/thread_states.h"
#include "user/push/otlp/otlp.h"
#include "user/push/pyroscope.h"
#include "user/source/events.h"

#define MAX_FREQUENCY 100000
#define MIN_INTERVAL (100 * MILLISECOND)
#define MIN_RING_SIZE (16 * KIB)
#define MAX_RING_SIZE GIB
/* These are in the order of enum split. */
#define SPLIT_KEYS "pid, thread, tier, line, kind, state, service, container"
#define STATES "running, runnable, sleeping, io, off-cpu"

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

bool options_add_label(struct options *options, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, "=", 2);
	GPtrArray *labels = options->agent.labels;

	if (g_strv_length(parts) != 2)
		return fail(error, "'%s' is not a label; give KEY=VALUE", text);
	/* A label must suit every protocol, so that saved profiles and any server agree. */
	for (const struct option_kind *kind = option_kinds; kind->name; kind++) {
		if (kind->protocol && kind->protocol->check_label &&
		    !kind->protocol->check_label(parts[0], parts[1], error))
			return false;
	}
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
	return take_time(&options->since, text, error);
}

static bool parse_until(struct options *options, const char *text, GError **error)
{
	return take_time(&options->until, text, error);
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

static bool add_pids(struct options *options, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_strsplit_set(text, " \n", -1);
	guint64 number;

	for (char **part = parts; *part; part++) {
		if (!**part)
			continue;
		if (!g_ascii_string_to_unsigned(*part, 10, 1, INT32_MAX, &number, NULL))
			return fail(
				error,
				"'%s' is not a pid; give numbers or names, as in -p 12,34 or -p node",
				*part);

		uint32_t pid = (uint32_t)number;

		g_array_append_val(options->pids, pid);
	}
	return true;
}

/* Blanks part pids, as pgrep and pidof print them, but a name may have one. */
static bool parse_pids(struct options *options, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, ",", -1);
	guint before = options->pids->len + options->process_names->len;

	for (char **part = parts; *part; part++) {
		if (**part != '-' && (*part)[strspn(*part, "0123456789 \n")])
			g_ptr_array_add(options->process_names, g_strdup(g_strstrip(*part)));
		else if (!add_pids(options, *part, error))
			return false;
	}
	return options->pids->len + options->process_names->len > before ||
	       fail(error, "-p got no pid; give one, as in -p 12");
}

static bool parse_event(struct options *options, const char *text, GError **error)
{
	g_autofree char *names = event_names();

	options->record.event = event_find(text);
	return options->record.event ||
	       fail(error, "unknown event '%s'; choose from %s", text, names);
}

static char *list_formats(void)
{
	return format_names(0, false, ", ");
}

static bool parse_format(struct options *options, const char *text, GError **error)
{
	g_autofree char *names = list_formats();

	options->format = format_find(text);
	return options->format || fail(error, "unknown format '%s'; choose from %s", text, names);
}

static bool parse_split(struct options *options, const char *text, GError **error)
{
	g_auto(GStrv) keys = g_strsplit(SPLIT_KEYS, ", ", -1);
	g_auto(GStrv) parts = g_strsplit(*text ? text : ",", ",", -1);

	for (char **part = parts; *part; part++) {
		size_t i = 0;

		while (keys[i] && strcmp(keys[i], *part) != 0)
			i++;
		if (!keys[i])
			return fail(error, "cannot split by '%s'; choose from " SPLIT_KEYS, *part);
		options->rendering.split |= 1U << i;
	}
	return true;
}

static bool parse_states(struct options *options, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(*text ? text : ",", ",", -1);

	for (char **part = parts; *part; part++) {
		if (!states_named(*part))
			return fail(error, "unknown state '%s'; choose from " STATES, *part);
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

/* Many a function's name is not a valid regular expression, and then it stands for itself. */
static bool parse_function(struct options *options, const char *text, GError **error)
{
	g_autofree char *literal = g_regex_escape_string(text, -1);
	struct pattern **function = &options->rendering.function;

	g_clear_pointer(function, pattern_free);
	return pattern_add(function, "--function", *text ? text : "^", NULL) ||
	       pattern_add(function, "--function", literal, error);
}

static bool parse_focus(struct options *options, const char *text, GError **error)
{
	return pattern_add(&options->narrowing.focus, "--focus", text, error);
}

static bool parse_ignore(struct options *options, const char *text, GError **error)
{
	return pattern_add(&options->narrowing.ignore, "--ignore", text, error);
}

static bool parse_thread(struct options *options, const char *text, GError **error)
{
	return pattern_add(&options->narrowing.thread, "--thread", text, error);
}

static bool parse_label_filter(struct options *options, const char *text, GError **error)
{
	return label_filter_add(&options->narrowing.labels, text, error);
}

static bool parse_callers(struct options *options, const char *text, GError **error)
{
	return pattern_add(&options->rendering.callers, "--callers", text, error);
}

static bool parse_output(struct options *options, const char *text, GError **error)
{
	g_ptr_array_add(options->output_paths, (char *)text);
	return *text || fail(error, "a path is empty; give a file name");
}

#define SWITCH(member) .flag = offsetof(struct options, member)
#define TEXT(member) .text = offsetof(struct options, member)

#define OPTION(long_name, short_name, its_groups, ...)                                             \
	{                                                                                          \
		.name = (long_name), .letter = (short_name), .groups = (its_groups), __VA_ARGS__   \
	}

const struct option_kind option_kinds[] = {
	OPTION("pid", 'p', OPTIONS_PIDS, .value = "PID|NAME[,...]", .parse = parse_pids,
	       .is_in_usage = true,
	       .help = "these processes and their descendants, present and future",
	       .more = "A name is that of a running program, or of the script, jar or class that it runs."),
	OPTION("all", 'a', OPTIONS_SAMPLING, SWITCH(takes_all), .is_in_usage = true,
	       .help = "every JIT process"),
	OPTION("native", 0, OPTIONS_SAMPLING, SWITCH(record.takes_native), .is_in_usage = true,
	       .help = "with -a, every process"),
	OPTION("cgroup", 0, OPTIONS_SAMPLING, .value = "PATH", TEXT(record.capture.cgroup),
	       .is_in_usage = true, .help = "every process under this version 2 cgroup"),
	OPTION("duration", 'd', OPTIONS_SAMPLING, .value = "TIME", .parse = parse_duration,
	       .help = "30, 0.5, 90s, 2m; default: until Ctrl-C or until the targets end"),
	OPTION("frequency", 'F', OPTIONS_SAMPLING, .value = "HZ", .parse = parse_frequency,
	       .help = "default: 99, or 999 for a command; a ceiling for alloc (4999) and heap (499)",
	       .more = "The agent's default is 19."),
	OPTION("event", 'e', OPTIONS_SAMPLING, .value = "NAME", .parse = parse_event,
	       .list = event_names,
	       .help = "cpu (default); wall, for every thread, running or not; alloc, for bytes\n"
		       "allocated in HotSpot and Node; heap, for which of them stay alive there;\n"
		       "or a perf event such as page-faults",
	       .more = "Unlike the others, heap runs code inside the target."),
	OPTION("retainers", 0, OPTIONS_SAMPLING, SWITCH(record.finds_retainers),
	       .help = "with -e heap, find what keeps objects alive; pauses the target at the end"),
	OPTION("state", 0, OPTIONS_SAMPLING | OPTIONS_OUTPUT, .value = "S[,S]",
	       .parse = parse_states, .choices = STATES,
	       .help = "of wall time, only: running, runnable, sleeping, io or off-cpu",
	       .more = "It keeps the samples of threads in these states, also for report and diff."),
	OPTION("output", 'o', OPTIONS_OUTPUT, .value = "FILE", .parse = parse_output,
	       .help = "repeatable; {extensions} choose the format; - is stdout"),
	OPTION("format", 'f', OPTIONS_OUTPUT, .value = "NAME", .parse = parse_format,
	       .list = list_formats, .help = "{formats}: for stdout and for other extensions"),
	OPTION("split", 0, OPTIONS_OUTPUT, .value = "KEY[,KEY]", .parse = parse_split,
	       .choices = SPLIT_KEYS,
	       .help = "keep apart by pid, thread, tier, line, kind, state, service or container"),
	OPTION("own", 0, OPTIONS_OUTPUT, SWITCH(narrowing.is_own_only),
	       .help = "only the program's own language; other frames count for their caller"),
	OPTION("focus", 0, OPTIONS_OUTPUT, .value = "REGEX", .parse = parse_focus,
	       .help = "only samples with a function, file or library that matches",
	       .more = "The pprof file of a recording keeps all samples and frames, whatever its views show."),
	OPTION("ignore", 0, OPTIONS_OUTPUT, .value = "REGEX", .parse = parse_ignore,
	       .help = "only samples with no such frame"),
	OPTION("thread", 0, OPTIONS_OUTPUT, .value = "REGEX", .parse = parse_thread,
	       .help = "only threads whose name matches, or the one with that id"),
	OPTION("callers", 0, OPTIONS_OUTPUT, .value = "REGEX", .parse = parse_callers,
	       .help = "in the text view and top: who calls these functions, and what they call"),
	OPTION("depth", 0, OPTIONS_OUTPUT, .value = "N|all", .parse = parse_depth, .choices = "all",
	       .help = "of the engine functions under each tier in -f tiers; default: 1"),
	OPTION("function", 0, OPTIONS_OUTPUT, .value = "REGEX", .parse = parse_function,
	       .help = "what -f asm shows; default: the ten hottest"),
	OPTION("asm", 0, OPTIONS_SAMPLING, SWITCH(record.keeps_code),
	       .help = "keep the machine code of hot functions; -f asm implies it"),
	OPTION("stats", 0, OPTIONS_OUTPUT, .value = "FILE", TEXT(stats_path),
	       .help = "write the quality counters as JSON"),
	OPTION("map", 0, OPTIONS_SAMPLING, .value = "FILE", TEXT(record.table),
	       .help = "another JIT table for a single target",
	       .more = "It is a perf map, a jitdump or an ORC table."),
	OPTION("no-env", 0, OPTIONS_SAMPLING, SWITCH(leaves_environment),
	       .help = "do not set the variables that make a command's runtime name its code"),
	OPTION("enable-maps", 0, OPTIONS_SAMPLING, SWITCH(record.asks_for_tables),
	       .help = "ask running .NET processes to start their perf maps"),
	OPTION("precise", 0, OPTIONS_SAMPLING, SWITCH(record.asks_for_precision),
	       .help = "exact inlined leaves and lines in a running JVM; sets a flag in it",
	       .more = "The flag is DebugNonSafepoints, and holds for code compiled from then on."),
	OPTION("dwarf", 0, OPTIONS_SAMPLING, SWITCH(reads_all_dwarf),
	       .help = "read lines and inlined functions in libc too; for agent, in any native code",
	       .more = "That takes tens of megabytes or more."),
	OPTION("debuginfod", 0, OPTIONS_SAMPLING, SWITCH(record.asks_debuginfod),
	       .help = "fetch debug files from the servers in DEBUGINFOD_URLS"),
	OPTION("unwind", 0, OPTIONS_SAMPLING, .value = "fp", .parse = parse_unwind,
	       .choices = "copy, fp",
	       .help = "walk frame pointers in the kernel, so that no stack bytes leave it",
	       .more = "The default is --unwind copy."),
	OPTION("buffer", 0, OPTIONS_SAMPLING, .value = "SIZE", .parse = parse_buffer,
	       .help = "of each ring buffer; default: 8m, or 2m for agent"),
	OPTION("force", 0, OPTIONS_SAMPLING, SWITCH(record.capture.ignore_kernel_bugs),
	       .help = "run even on a kernel that can deadlock"),
	OPTION("verbose", 'v', OPTIONS_SAMPLING, SWITCH(record.capture.verbose),
	       .help = "show libbpf's messages, the verifier's log and a sample's cost"),
	OPTION("interval", 0, OPTIONS_AGENT, .value = "TIME", .parse = parse_interval,
	       .help = "default: 10s"),
	OPTION("dir", 0, OPTIONS_AGENT, .value = "DIR", TEXT(agent.directory.path),
	       .help = "save each interval there"),
	OPTION("keep", 0, OPTIONS_AGENT, .value = "AGE|SIZE", .parse = parse_keep,
	       .help = "bound the directory: 90m, 7d, 500M, or 7d,2G; default: 1G"),
	OPTION("push", 0, OPTIONS_AGENT, .value = "URL", TEXT(agent.push.target.url),
	       .protocol = &pyroscope_protocol, .help = "send each interval to a Pyroscope server",
	       .more = "The URL is HTTP or HTTPS."),
	OPTION("otlp", 0, OPTIONS_AGENT, .value = "URL|env", TEXT(agent.push.target.url),
	       .protocol = &otlp_protocol, .choices = "env",
	       .help = "send each interval to an OpenTelemetry Collector, over HTTP",
	       .more = "With env, the address is in OTEL_EXPORTER_OTLP_ENDPOINT."),
	OPTION("metrics", 0, OPTIONS_AGENT, .value = "[HOST:]PORT", TEXT(agent.metrics_address),
	       .help = "serve /metrics and /healthz; without a host, on loopback"),
	OPTION("label", 0, OPTIONS_AGENT, .value = "KEY=VALUE", .parse = options_add_label,
	       .help = "repeatable",
	       .more = "The label host is the host's name, unless it is given."),
	OPTION("tenant", 0, OPTIONS_AGENT, .value = "ID", TEXT(agent.push.target.tenant),
	       .help = "for the X-Scope-OrgID header"),
	OPTION("token-file", 0, OPTIONS_AGENT, .value = "FILE", TEXT(agent.push.target.token_file),
	       .help = "a bearer token; or set JITPROF_TOKEN"),
	OPTION("basic-auth-file", 0, OPTIONS_AGENT, .value = "FILE",
	       TEXT(agent.push.target.basic_auth_file),
	       .help = "USER:PASSWORD; or set JITPROF_BASIC_AUTH"),
	OPTION("ca-file", 0, OPTIONS_AGENT, .value = "FILE",
	       TEXT(agent.push.target.connection.ca_file), .help = "the certificates to trust"),
	OPTION("spool", 0, OPTIONS_AGENT, .value = "DIR", TEXT(agent.push.spool),
	       .help = "where profiles wait for the server",
	       .more = "The default is .spool in the directory, or else under ~/.local/state/jitprof."),
	OPTION("spool-size", 0, OPTIONS_AGENT, .value = "SIZE", .parse = parse_spool_size,
	       .help = "default: 256M"),
	OPTION("value", 0, OPTIONS_INPUT, .value = "TYPE", TEXT(value_type),
	       .help = "which of a pprof file's sample types to show, such as alloc_space",
	       .more = "It is for report and diff. The default is the one that pprof shows."),
	OPTION("label", 0, OPTIONS_INPUT, .value = "KEY=VALUE", .parse = parse_label_filter,
	       .help = "only samples with that label; also KEY!=VALUE and KEY=~REGEX",
	       .more = "It is for report and diff, and repeatable."),
	OPTION("source-maps", 0, OPTIONS_INPUT, .value = "DIR", TEXT(source_maps),
	       .help = "apply the JavaScript source maps in DIR that were not deployed",
	       .more = "It is for report and diff."),
	OPTION("since", 0, OPTIONS_INPUT, .value = "TIME", .parse = parse_since,
	       .help = "only samples from then on: +12.5s (from the start), 10m (ago),\n14:30, ISO 8601 or UNIX seconds",
	       .more = "It is for report and diff."),
	OPTION("until", 0, OPTIONS_INPUT, .value = "TIME", .parse = parse_until,
	       .help = "only samples before then", .more = "It is for report and diff."),
	OPTION("json", 0, OPTIONS_JSON, SWITCH(json), .is_in_usage = true, .help = "print JSON",
	       .more = "It is for resolve."),
	OPTION("help", 'h', ANY_COMMAND, SWITCH(wants_help),
	       .more = "Print a summary of the options."),
	OPTION("version", 'V', ANY_COMMAND, SWITCH(wants_version), .more = "Print the version."),
	{ 0 },
};
