#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "resolve/library/rewriter.h"

#define MAX_PIPED_SIZE (4 * GIB)
#define PIPE_TRIAL_SIZE (32 * MIB)

struct jitresolve_table {
	struct code_table *table;
	char *path; /* NULL unless it is a regular file's */
};

static bool explain(struct jitresolve_error *error, const char *message)
{
	if (error)
		g_strlcpy(error->message, message, sizeof(error->message));
	return false;
}

/* An empty file is fine: a JIT creates its table before it has compiled anything. */
static bool is_usable(const struct table_status *status, struct jitresolve_error *error)
{
	if (status->entries || !status->size)
		return true;
	if (status->problem)
		return explain(error, status->problem);
	return explain(
		error,
		status->format == TABLE_JITDUMP
			? "the jitdump has no usable record"
			: "it has no usable line; a perf map's are \"START SIZE name\" and an ORC table's \"ADDRESS name\", in hex");
}

static struct jitresolve_table *open_descriptor(int fd, const char *path,
						struct jitresolve_error *error)
{
	if (fd < 0) {
		explain(error, g_strerror(errno));
		return NULL;
	}

	struct jitresolve_table *table = g_new(struct jitresolve_table, 1);

	table->table = code_table_new(fd, TABLE_BY_CONTENT);
	table->path = path ? g_canonicalize_filename(path, NULL) : NULL;
	code_table_refresh(table->table, UINT64_MAX);
	code_table_take_unfinished_line(table->table);
	if (!is_usable(code_table_status(table->table), error))
		g_clear_pointer(&table, jitresolve_close);
	return table;
}

static bool has_entries(int fd)
{
	struct jitresolve_table *table = open_descriptor(dup(fd), NULL, NULL);
	bool is_table = table;

	jitresolve_close(table);
	return is_table;
}

/* Names are read back when they are needed, which a pipe does not allow. */
static int copy_pipe(int from)
{
	autoclose int fd = memory_file("", 0);
	char chunk[16 * KIB];
	uint64_t total = 0;
	ssize_t size;

	while ((size = read(from, chunk, sizeof(chunk))) > 0) {
		errno = EFBIG;
		if ((total += (uint64_t)size) > MAX_PIPED_SIZE ||
		    write(fd, chunk, (size_t)size) != size)
			return -1;
		/* The pipe may be endless, and its start is enough to say what is wrong. */
		if (total >= PIPE_TRIAL_SIZE && total - (uint64_t)size < PIPE_TRIAL_SIZE &&
		    !has_entries(fd))
			return steal_fd(&fd);
	}
	return size ? -1 : steal_fd(&fd);
}

struct jitresolve_table *jitresolve_open(const char *path, struct jitresolve_error *error)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return open_descriptor(-1, NULL, error);
	if (S_ISREG(status.st_mode))
		return open_descriptor(steal_fd(&fd), path, error);
	if (S_ISFIFO(status.st_mode))
		return open_descriptor(copy_pipe(fd), NULL, error);
	explain(error, "it is neither a regular file nor a pipe");
	return NULL;
}

struct jitresolve_table *jitresolve_open_memory(const void *bytes, size_t size,
						struct jitresolve_error *error)
{
	return open_descriptor(memory_file(bytes, size), NULL, error);
}

void jitresolve_close(struct jitresolve_table *table)
{
	if (!table)
		return;
	code_table_free(table->table);
	g_free(table->path);
	g_free(table);
}

static void follow_replacement(struct jitresolve_table *table)
{
	autoclose int fd = open(table->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat found;

	if (fd < 0 || fstat(fd, &found) || !S_ISREG(found.st_mode) ||
	    is_same_file(code_table_fd(table->table), fd))
		return;
	code_table_free(table->table);
	table->table = code_table_new(steal_fd(&fd), TABLE_BY_CONTENT);
}

bool jitresolve_refresh(struct jitresolve_table *table, struct jitresolve_error *error)
{
	if (table->path)
		follow_replacement(table);
	code_table_refresh(table->table, UINT64_MAX);

	const char *problem = code_table_status(table->table)->problem;

	return !problem || explain(error, problem);
}

enum jitresolve_format jitresolve_format(const struct jitresolve_table *table)
{
	switch (code_table_status(table->table)->format) {
	case TABLE_JITDUMP:
		return JITRESOLVE_JITDUMP;
	case TABLE_ORC:
		return JITRESOLVE_ORC;
	default:
		return JITRESOLVE_PERF_MAP;
	}
}

uint64_t jitresolve_entry_count(const struct jitresolve_table *table)
{
	return code_table_status(table->table)->entries;
}

uint64_t jitresolve_skipped_count(const struct jitresolve_table *table)
{
	return code_table_status(table->table)->skipped;
}

bool jitresolve_resolve(struct jitresolve_table *table, uint64_t address,
			struct jitresolve_symbol *symbol)
{
	return symbol_in_table(table->table, address, symbol);
}

struct code_table *entries_of_table(struct jitresolve_table *table)
{
	return table->table;
}

static bool resolve_in(void *table, uint64_t address, struct jitresolve_symbol *symbol)
{
	return jitresolve_resolve(table, address, symbol);
}

bool jitresolve_rewrite(struct jitresolve_table *table, const char *text, size_t size,
			jitresolve_finder *finder, jitresolve_writer *writer, void *context)
{
	if (!finder)
		finder = jitresolve_format(table) == JITRESOLVE_ORC ? jitresolve_find_last_column
								    : jitresolve_find_address;

	struct rewriter rewriter = { .resolve = resolve_in,
				     .source = table,
				     .finder = finder,
				     .writer = writer,
				     .context = context };

	return rewrite_text(&rewriter, text, size);
}
