/* jitprof resolve: names the addresses on the command line, or those in standard input. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "resolve/base/printable.h"
#include "resolve/base/text_lines.h"
#include "resolve/library/rewriter.h"
#include "user/cli/commands.h"
#include "user/cli/messages.h"
#include "user/process/process_resolver.h"
#include "user/runtime/registry.h"

#define STREAM_BUFFER_SIZE (4 * MIB)
#define MAX_REUSE_WARNINGS 10

struct source {
	/* One of these two is set. */
	struct jitresolve_table *table;
	struct live_names *process;
	bool is_reused; /* the address that was resolved last has had several names */
	uint64_t warned[MAX_REUSE_WARNINGS];
	size_t warned_count;
	bool has_more_reuse;
};

/* Standard output is left as it is, since other programs read it. */
static void warn_of_reuse(struct source *source, uint64_t address)
{
	for (size_t i = 0; i < source->warned_count; i++) {
		if (source->warned[i] == address)
			return;
	}
	if (source->warned_count == MAX_REUSE_WARNINGS) {
		say("warning: further addresses have had several names");
		source->has_more_reuse = true;
		return;
	}
	source->warned[source->warned_count++] = address;
	say("warning: 0x%" PRIx64 " has had several names; the newest is shown", address);
}

static bool resolve(void *context, uint64_t address, struct jitresolve_symbol *symbol)
{
	struct source *source = context;
	bool is_known;

	if (source->table) {
		is_known = jitresolve_resolve(source->table, address, symbol);
		source->is_reused = is_known && code_table_has_several_names(
							entries_of_table(source->table), address);
	} else {
		is_known = live_names_resolve(source->process, address, symbol, &source->is_reused);
	}
	if (is_known && source->is_reused && !source->has_more_reuse)
		warn_of_reuse(source, address);
	return is_known;
}

static bool open_table(struct source *source, const char *path, GError **error)
{
	struct jitresolve_error reason;

	source->table = jitresolve_open(path, &reason);
	if (!source->table)
		return fail(error, "cannot use %s: %s", path, reason.message);
	if (!jitresolve_entry_count(source->table))
		return fail(error, "cannot use %s: it is empty, with no usable line", path);
	if (!jitresolve_refresh(source->table, &reason))
		say("warning: stopped reading %s: %s", path, reason.message);
	if (jitresolve_skipped_count(source->table))
		say("warning: skipped %" PRIu64 " unusable entries of %s",
		    jitresolve_skipped_count(source->table), path);
	return true;
}

static bool open_process(struct source *source, const char *digits, GError **error)
{
	static const char *const places[][2] = { { "/tmp/perf-", ".map" },
						 { "/tmp/jit-", ".dump" },
						 { "jit-", ".dump" } };
	uint64_t pid = g_ascii_strtoull(digits, NULL, 10);

	source->process = pid <= INT32_MAX
				  ? live_names_open((uint32_t)pid, runtime_directory_variables())
				  : NULL;
	if (source->process) {
		const GPtrArray *warnings = live_names_warnings(source->process);

		for (guint i = 0; i < warnings->len; i++)
			say("warning: %s", (const char *)warnings->pdata[i]);
		return true;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *path = g_strconcat(places[i][0], digits, places[i][1], NULL);

		if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
			return open_table(source, path, error);
	}
	return fail(
		error,
		"pid %s is not a process that can be read, and has left no /tmp/perf-%s.map or jitdump; give the table's path",
		digits, digits);
}

static void print_row(uint64_t address, const struct jitresolve_symbol *symbol)
{
	printf("0x%" PRIx64 "  ", address);
	if (!symbol) {
		puts("unknown");
		return;
	}

	g_autofree char *text = symbol_text(symbol);

	printf("start 0x%" PRIx64 "  ", symbol->start);
	if (symbol->size)
		printf("size 0x%" PRIx64 "  ", symbol->size);
	printf("offset 0x%" PRIx64 "  %s\n", symbol->offset, text);
}

/* Addresses are strings: JSON readers round numbers above 2^53. */
static void print_json(uint64_t address, const struct jitresolve_symbol *symbol, bool is_reused)
{
	g_autoptr(GString) json = g_string_new(NULL);

	g_string_printf(json, "  {\"address\": \"0x%" PRIx64 "\", \"symbol\": ", address);
	if (!symbol) {
		printf("%snull}", json->str);
		return;
	}
	append_json_string(json, symbol->name);
	g_string_append_printf(
		json, ", \"start\": \"0x%" PRIx64 "\", \"size\": %" PRIu64 ", \"offset\": %" PRIu64,
		symbol->start, symbol->size, symbol->offset);
	if (symbol->graph) {
		g_string_append(json, ", \"graph\": ");
		append_json_string(json, symbol->graph);
	}
	printf("%s%s}", json->str, is_reused ? ", \"reused\": true" : "");
}

static bool print_addresses(struct source *source, const GArray *addresses, bool as_json)
{
	bool all_known = true;

	for (guint i = 0; i < addresses->len; i++) {
		uint64_t address = g_array_index(addresses, uint64_t, i);
		struct jitresolve_symbol symbol;
		bool is_known = resolve(source, address, &symbol);

		if (as_json) {
			puts(i ? "," : "[");
			print_json(address, is_known ? &symbol : NULL, source->is_reused);
		} else {
			print_row(address, is_known ? &symbol : NULL);
		}
		all_known &= is_known;
	}
	if (as_json)
		puts("\n]");
	return all_known;
}

static bool write_out(const char *bytes, size_t size, void *context G_GNUC_UNUSED)
{
	return fwrite_unlocked(bytes, 1, size, stdout) == size;
}

static bool rewrite(struct source *source, const char *text, size_t size)
{
	if (source->table)
		jitresolve_refresh(source->table, NULL);
	else
		live_names_refresh(source->process);
	/* An ORC table has rows of its own kind to rewrite, and reuses no address. */
	if (source->table && jitresolve_format(source->table) == JITRESOLVE_ORC)
		return jitresolve_rewrite(source->table, text, size, NULL, write_out, NULL);
	return rewrite_text(&(struct rewriter){ .resolve = resolve,
						.source = source,
						.finder = jitresolve_find_address,
						.writer = write_out },
			    text, size);
}

/* A line that fills the whole buffer goes through in parts, cut between words. */
static size_t complete_part(const char *buffer, size_t held, size_t new_size)
{
	const char *end = memrchr(buffer + held - new_size, '\n', new_size);

	if (!end && held == STREAM_BUFFER_SIZE) {
		end = memrchr(buffer, ' ', held);
		return end && end > buffer ? (size_t)(end - buffer) : held;
	}
	return end ? (size_t)(end - buffer) + 1 : 0;
}

static bool filter(struct source *source)
{
	g_autofree char *buffer = g_malloc(STREAM_BUFFER_SIZE);
	size_t held = 0;
	ssize_t size;

	while ((size = read(STDIN_FILENO, buffer + held, STREAM_BUFFER_SIZE - held)) > 0) {
		size_t part = complete_part(buffer, held += (size_t)size, (size_t)size);

		if (!part)
			continue;
		if (!rewrite(source, buffer, part) || fflush(stdout))
			return false;
		memmove(buffer, buffer + part, held -= part);
	}
	if (size < 0)
		say("cannot read standard input: %s", g_strerror(errno));
	return rewrite(source, buffer, held) && !size;
}

static bool parse_addresses(const struct options *options, GArray *addresses, GError **error)
{
	if (!options->operands->len || options->command)
		return fail(error, "resolve needs a table or a pid");
	if (options->json && options->operands->len == 1)
		return fail(error, "--json needs addresses");
	for (guint i = 1; i < options->operands->len; i++) {
		const char *word = options->operands->pdata[i];
		struct text_line text = { .start = word, .end = word + strlen(word) };
		uint64_t address;

		if (!text_line_take_hex(&text, &address) || text.start != text.end)
			return fail(error, "'%s' is not an address; give up to 16 hex digits",
				    word);
		g_array_append_val(addresses, address);
	}
	return true;
}

int resolve_command(struct options *options)
{
	g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct source source = { 0 };
	GError *error = NULL;
	bool succeeded = false;

	if (!parse_addresses(options, addresses, &error))
		return exit_with_usage(error);

	const char *name = options->operands->pdata[0];
	bool is_pid = *name && !name[strspn(name, "0123456789")];

	if (!(is_pid ? open_process : open_table)(&source, name, &error))
		exit_with_failure(error);
	else
		succeeded = addresses->len ? print_addresses(&source, addresses, options->json)
					   : filter(&source);
	if (fflush(stdout) || ferror(stdout)) {
		say("cannot write to standard output: %s", g_strerror(errno));
		succeeded = false;
	}
	jitresolve_close(source.table);
	live_names_free(source.process);
	return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
