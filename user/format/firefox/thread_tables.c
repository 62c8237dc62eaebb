#include "user/format/firefox/thread_tables.h"

#include <inttypes.h>

#include "resolve/base/printable.h"
#include "user/format/tracks.h"
#include "user/profile/columns.h"
#include "user/profile/tier_buckets.h"

/* A category for each tier follows these. The viewer takes the grey one for its default. */
enum category {
	CATEGORY_OTHER,
	CATEGORY_NATIVE,
	CATEGORY_KERNEL,
	FIRST_TIER_CATEGORY,
};

struct gecko_frame {
	uint32_t string;
	uint32_t category;
	uint64_t line;
};

struct known_name {
	uint32_t function;
	uint32_t module;
	uint32_t string; /* + 1 */
};

/* A stack of the profile, under the row of a thread's state. */
struct known_stack {
	uint32_t root;
	uint32_t stack;
	uint32_t row;
};

struct thread_tables {
	const struct profile *profile;
	struct intern_table tiers;
	GArray *path; /* room to work in */

	/* The rest is for one thread. */
	struct string_pool strings;
	struct intern_table names;
	struct intern_table frames;
	struct intern_table rows; /* of stack_node, with a frame for a location */
	struct intern_table stacks;
};

static void start_thread(struct thread_tables *tables)
{
	tables->strings = string_pool_new();
	intern_table_init(&tables->names, sizeof(struct known_name),
			  offsetof(struct known_name, string));
	intern_table_init(&tables->frames, sizeof(struct gecko_frame), sizeof(struct gecko_frame));
	intern_table_init(&tables->rows, sizeof(struct stack_node), sizeof(struct stack_node));
	intern_table_init(&tables->stacks, sizeof(struct known_stack),
			  offsetof(struct known_stack, row));
	intern_table_add_child(&tables->rows, UINT32_MAX, UINT32_MAX); /* NO_GECKO_STACK */
}

static void end_thread(struct thread_tables *tables)
{
	string_pool_clear(&tables->strings);
	intern_table_clear(&tables->names);
	intern_table_clear(&tables->frames);
	intern_table_clear(&tables->rows);
	intern_table_clear(&tables->stacks);
}

static uint32_t category_of(struct thread_tables *tables, const struct module *module)
{
	if (module->tier)
		return FIRST_TIER_CATEGORY +
		       intern_table_add(&tables->tiers, (const void *)&module->tier);
	if (module->kind == MODULE_KERNEL)
		return CATEGORY_KERNEL;
	return module->kind == MODULE_NATIVE ? CATEGORY_NATIVE : CATEGORY_OTHER;
}

struct thread_tables *thread_tables_new(const struct profile *profile)
{
	struct thread_tables *tables = g_new0(struct thread_tables, 1);

	tables->profile = profile;
	tables->path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	intern_table_init(&tables->tiers, sizeof(const struct tier *), sizeof(const struct tier *));
	for (uint32_t i = 0; i < intern_table_count(&profile->modules); i++)
		category_of(tables, profile_module(profile, i));
	start_thread(tables);
	return tables;
}

void thread_tables_free(struct thread_tables *tables)
{
	end_thread(tables);
	intern_table_clear(&tables->tiers);
	g_array_unref(tables->path);
	g_free(tables);
}

static void write_category(GString *out, char before, const char *name, const char *colour)
{
	g_string_append_printf(out,
			       "%c{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			       before, name, colour);
}

void thread_tables_write_categories(const struct thread_tables *tables, GString *out)
{
	static const char *const colours[] = {
		[TIER_UNKNOWN] = "yellow",  [TIER_STUB] = "lightblue",	 [TIER_REGEXP] = "purple",
		[TIER_INTERPRETER] = "red", [TIER_BASELINE] = "magenta", [TIER_MIDDLE] = "brown",
		[TIER_OPTIMIZED] = "green",
	};

	write_category(out, '[', "Other", "grey");
	write_category(out, ',', "Native", "blue");
	write_category(out, ',', "Kernel", "orange");
	for (uint32_t i = 0; i < intern_table_count(&tables->tiers); i++) {
		const struct tier *tier = *(const struct tier **)intern_table_at(&tables->tiers, i);
		g_autofree char *title = tier_title(tier);

		write_category(out, ',', title, colours[tier->level]);
	}
	g_string_append_c(out, ']');
}

/* The viewer takes "name (file:line:column)" for the program's own code, whatever the language. */
static char *placed_name(const struct function *function)
{
	g_autofree char *place = g_strconcat(" ", function->file, NULL);
	const char *end = g_strrstr(function->name, place) ?: strchr(function->name, '\0');
	GString *name = g_string_new_len(function->name, end - function->name);

	g_string_append_printf(name, " (%s:%" PRIu64, function->file, function->start_line);
	if (function_column(function))
		g_string_append_printf(name, ":%u", function_column(function));
	return g_string_free(g_string_append_c(name, ')'), FALSE);
}

static char *gecko_name(const struct function *function, const struct module *module)
{
	const char *slash = strrchr(module->name, '/');

	if (module->kind == MODULE_JIT && *function->file)
		return placed_name(function);
	if (module->kind == MODULE_JIT)
		return g_strdup_printf("%s (in %s)", function->name, module->tier->runtime);
	if (module->kind == MODULE_MARKER)
		return g_strdup(function->name);

	g_autofree char *library = g_strndup(slash ? slash + 1 : module->name, NAME_MAX);

	return g_strdup_printf("%s (in %s)", function->name, g_strdelimit(library, ")", ']'));
}

static uint32_t add_string(struct thread_tables *tables, const char *text)
{
	return string_pool_number(&tables->strings, text, strlen(text));
}

static uint32_t add_name(struct thread_tables *tables, uint32_t function, uint32_t module)
{
	struct known_name key = { .function = function, .module = module };
	struct known_name *known =
		intern_table_at(&tables->names, intern_table_add(&tables->names, &key));

	if (!known->string) {
		g_autofree char *name = gecko_name(profile_function(tables->profile, function),
						   profile_module(tables->profile, module));

		known->string = add_string(tables, name) + 1;
	}
	return known->string - 1;
}

static uint32_t add_row(struct thread_tables *tables, uint32_t row, struct gecko_frame frame)
{
	return intern_table_add_child(&tables->rows, row,
				      intern_table_add(&tables->frames, &frame));
}

static uint32_t add_location(struct thread_tables *tables, uint32_t row, uint32_t number)
{
	const struct location *location = profile_location(tables->profile, number);
	const struct source_line *lines = profile_lines(tables->profile, location);
	uint32_t category = category_of(tables, profile_module(tables->profile, location->module));

	for (uint32_t i = location->line_count; i-- > 0;) {
		struct gecko_frame frame = {
			.string = add_name(tables, lines[i].function, location->module),
			.category = category,
			.line = lines[i].line,
		};

		row = add_row(tables, row, frame);
	}
	return row;
}

static uint32_t *row_of(struct thread_tables *tables, uint32_t root, uint32_t stack)
{
	struct known_stack key = { .root = root, .stack = stack };
	struct known_stack *known =
		intern_table_at(&tables->stacks, intern_table_add(&tables->stacks, &key));

	return &known->row;
}

static uint32_t add_state(struct thread_tables *tables, const struct thread *thread)
{
	g_autofree char *name = state_frame_name(thread);

	return name ? add_row(tables, NO_GECKO_STACK,
			      (struct gecko_frame){ .string = add_string(tables, name) })
		    : NO_GECKO_STACK;
}

uint32_t thread_tables_add(struct thread_tables *tables, const struct sample *sample)
{
	const struct profile *profile = tables->profile;
	uint32_t root = add_state(tables, profile_thread(profile, sample->thread));
	uint32_t stack = sample->stack;

	g_array_set_size(tables->path, 0);
	for (; stack != EMPTY_STACK && !*row_of(tables, root, stack);
	     stack = profile_stack(profile, stack)->caller)
		g_array_append_val(tables->path, stack);

	uint32_t row = stack == EMPTY_STACK ? root : *row_of(tables, root, stack);

	for (guint i = tables->path->len; i-- > 0;) {
		stack = g_array_index(tables->path, uint32_t, i);
		row = add_location(tables, row, profile_stack(profile, stack)->location);
		*row_of(tables, root, stack) = row;
	}
	return row;
}

static void write_stacks(const struct thread_tables *tables, GString *out)
{
	g_string_append(out, "\"stackTable\":{\"schema\":{\"prefix\":0,\"frame\":1},\"data\":[");
	for (uint32_t i = NO_GECKO_STACK + 1; i < intern_table_count(&tables->rows); i++) {
		const struct stack_node *row = intern_table_at(&tables->rows, i);
		const char *comma = i > NO_GECKO_STACK + 1 ? "," : "";

		if (row->caller == NO_GECKO_STACK)
			g_string_append_printf(out, "%s[null,%u]", comma, row->location);
		else
			g_string_append_printf(out, "%s[%u,%u]", comma, row->caller - 1,
					       row->location);
	}
	g_string_append(out, "]},\n");
}

static void write_frames(const struct thread_tables *tables, GString *out)
{
	g_string_append(out,
			"\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,"
			"\"innerWindowID\":2,\"implementation\":3,\"optimizations\":4,"
			"\"line\":5,\"column\":6,\"category\":7,\"subcategory\":8},\"data\":[");
	for (uint32_t i = 0; i < intern_table_count(&tables->frames); i++) {
		const struct gecko_frame *frame = intern_table_at(&tables->frames, i);

		g_string_append_printf(out, "%s[%u,false,0,null,null,", i ? "," : "",
				       frame->string);
		if (frame->line)
			g_string_append_printf(out, "%" PRIu64, frame->line);
		else
			g_string_append(out, "null");
		g_string_append_printf(out, ",null,%u,0]", frame->category);
	}
	g_string_append(out, "]},\n");
}

void thread_tables_flush(struct thread_tables *tables, GString *out)
{
	write_stacks(tables, out);
	write_frames(tables, out);
	g_string_append(out, "\"stringTable\":[");
	for (guint i = 0; i < tables->strings.strings->len; i++) {
		g_string_append(out, i ? "," : "");
		append_json_string(out, tables->strings.strings->pdata[i]);
	}
	g_string_append_c(out, ']');
	end_thread(tables);
	start_thread(tables);
}
