#include "user/runtime/php/frames.h"

#include "user/runtime/php/reads.h"

struct names {
	struct bytes function; /* each has no data if there is none */
	struct bytes class;
	struct bytes file;
	uint32_t first_line;
	bool is_closure;
};

static struct bytes read_bytes(struct php_reader *reader, uint64_t address, size_t size)
{
	struct bytes bytes = copied_at(reader->copies, address);

	if (bytes.size >= size)
		return bytes;
	bytes = reader->opcache ? opcache_read(reader->opcache, reader->process, reader->time,
					       address, size)
				: (struct bytes){ 0 };
	reader->has_missed |= !bytes.size;
	return bytes;
}

static uint32_t u32_in(struct bytes bytes, size_t offset)
{
	return (uint32_t)number_in(bytes, offset, sizeof(uint32_t));
}

/* The text ends at a NUL, after which the name of an anonymous class has its place. */
static bool read_string(struct php_reader *reader, uint64_t address, struct bytes *text)
{
	size_t start = reader->layout->string.text;

	if (!address)
		return true;

	uint64_t length =
		word_in(read_bytes(reader, address, start), reader->layout->string.length);

	length = MIN(length, PLAN_MAX_COPY_SIZE - start);

	struct bytes string = read_bytes(reader, address, start + length);

	if (!string.size)
		return false;
	text->data = (const char *)string.data + start;
	text->size = strnlen(text->data, length);
	return true;
}

static bool read_class_name(struct php_reader *reader, uint64_t class, struct bytes *text)
{
	if (!class)
		return true;

	uint64_t name =
		word_in(read_bytes(reader, class + reader->layout->class_name, WORD_SIZE), 0);

	return name && read_string(reader, name, text);
}

static char *text_of(struct bytes bytes)
{
	return g_strndup(bytes.data, bytes.size);
}

/* The code outside all functions has its file's name, as in PHP's perf map. */
static char *shown_name(const struct names *names)
{
	g_autofree char *function = text_of(names->function);
	g_autofree char *class = text_of(names->class);
	g_autofree char *file = text_of(names->file);

	if (names->is_closure && file)
		return g_strdup_printf("{closure:%s:%u}", file, names->first_line);
	if (!function)
		return g_steal_pointer(&file);
	return class ? g_strconcat(class, "::", function, NULL) : g_steal_pointer(&function);
}

/* Addresses are soon used again for other code, so a function is known only by its names. */
static struct interpreted_function *function_named(struct php_reader *reader,
						   const struct names *names)
{
	const struct bytes texts[] = { names->function, names->class, names->file };
	uint64_t identity = hash_pair(names->first_line, names->is_closure);

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		identity = hash_pair(identity, hash_bytes(texts[i].data, texts[i].size));

	struct interpreted_function *known = function_table_find(reader->functions, identity);

	if (known)
		return known;

	g_autofree char *name = shown_name(names);
	g_autofree char *file = text_of(names->file);
	struct function_facts facts = { .name = name,
					.file = file,
					.start_line = names->first_line };

	return name && *name ? function_table_add(reader->functions, identity, &facts) : NULL;
}

/* A builtin's bytes end before the fields that it lacks, which then read as 0. */
static struct interpreted_function *name_function(struct php_reader *reader, struct bytes function)
{
	const struct php_layout *layout = reader->layout;
	uint32_t flags = u32_in(function, layout->function.flags);
	struct names names = { .first_line = u32_in(function, layout->function.first_line),
			       .is_closure = flags & layout->function.closure_flag &&
					     !(flags & layout->function.fake_closure_flag) };

	if (!read_string(reader, word_in(function, layout->function.name), &names.function) ||
	    !read_string(reader, word_in(function, layout->function.file), &names.file) ||
	    !read_class_name(reader, word_in(function, layout->function.scope), &names.class))
		return NULL;
	return function_named(reader, &names);
}

/* Gives exactly the bytes of its type, or none. */
static struct bytes read_function(struct php_reader *reader, uint64_t address)
{
	const struct php_layout *layout = reader->layout;
	struct bytes function = read_bytes(reader, address, layout->function.builtin_size);
	uint64_t type = number_in(function, 0, 1);

	function.size = MIN(function.size, layout->function.builtin_size);
	if (type == layout->function.builtin_type)
		return function;
	if (type == layout->function.user_type || type == layout->function.eval_type)
		return read_bytes(reader, address, layout->function.size);
	return (struct bytes){ 0 };
}

static bool has_instruction(const struct php_reader *reader, const struct php_frame *frame,
			    uint64_t opline)
{
	return opline - frame->code < frame->code_size &&
	       (opline - frame->code) % reader->layout->op.size == 0;
}

/* Gives the instruction's bytes from its line on. */
static struct bytes read_op(struct php_reader *reader, const struct php_frame *frame,
			    uint64_t opline)
{
	if (!has_instruction(reader, frame, opline))
		return (struct bytes){ 0 };
	return read_bytes(reader, opline + reader->layout->op.line, PHP_OP_TAIL_SIZE);
}

uint32_t php_running_line(struct php_reader *reader, const struct php_frame *frame, uint64_t opline)
{
	uint64_t offset = (opline - frame->code) % PHP_CODE_PIECE_SIZE;

	if (!has_instruction(reader, frame, opline))
		return 0;

	uint32_t line = u32_in(copied_at(reader->copies, opline - offset),
			       offset + reader->layout->op.line);

	return line ? line : u32_in(read_op(reader, frame, opline), 0);
}

/* Up to PHP 8.3, a generator that delegates has already moved past its "yield from". */
static uint32_t delegating_line(struct php_reader *reader, const struct php_frame *frame,
				uint64_t opline)
{
	const struct php_layout *layout = reader->layout;
	uint32_t line = 0;

	for (uint64_t back = 0; back <= layout->op.size; back += layout->op.size) {
		struct bytes op = read_op(reader, frame, opline - back);

		if (number_in(op, layout->op.code - layout->op.line, 1) != layout->op.yield_from)
			continue;
		if (line && line != u32_in(op, 0))
			return 0;
		line = u32_in(op, 0);
	}
	return line;
}

static struct php_frame describe(struct php_reader *reader, uint64_t address, struct bytes function)
{
	const struct php_layout *layout = reader->layout;

	return (struct php_frame){
		.address = address,
		.function = function.size ? name_function(reader, function) : NULL,
		.code = word_in(function, layout->function.opcodes),
		.code_size =
			(uint64_t)u32_in(function, layout->function.opcode_count) * layout->op.size,
		.is_builtin = function.size == layout->function.builtin_size,
	};
}

static struct php_frame *last_frame(GArray *frames)
{
	return &g_array_index(frames, struct php_frame, frames->len - 1);
}

/* Each generator in turn delegates to the next, and they are all callers of the one that runs. */
static bool add_generators(struct php_reader *reader, uint64_t generator, GArray *frames)
{
	const struct php_layout *layout = reader->layout;
	guint first = frames->len;
	uint64_t running = first ? last_frame(frames)->address : 0;

	while (frames->len < MAX_STACK_DEPTH) {
		struct bytes object = copied_at(reader->copies, generator);
		uint64_t address = word_in(object, layout->generator.frame);
		struct bytes frame = copied_at(reader->copies, address);

		generator = word_in(object, layout->generator.delegate);
		/* The one that runs has a delegate too while it carries out "yield from". */
		if (object.size && (!generator || address == running))
			break;
		if (frame.size < layout->frame.size) {
			g_array_set_size(frames, first);
			return false;
		}

		struct php_frame found =
			describe(reader, address,
				 read_function(reader, word_in(frame, layout->frame.function)));

		found.saved_line =
			delegating_line(reader, &found, word_in(frame, layout->frame.opline));
		g_array_insert_val(frames, first, found);
	}
	for (guint i = first - (first > 0); first < frames->len && i < frames->len; i++)
		g_array_index(frames, struct php_frame, i).ends_group = i + 1 == frames->len;
	return true;
}

/* Returns false for the frame at the bottom of a fiber, whose function has no name. */
static bool add_call(struct php_reader *reader, uint64_t address, struct bytes frame,
		     GArray *frames)
{
	const struct php_layout *layout = reader->layout;
	struct bytes function = read_function(reader, word_in(frame, layout->frame.function));
	struct php_frame found = describe(reader, address, function);

	/* The stand-in for a missing constructor has none either, but it calls nothing. */
	if (found.is_builtin && !word_in(function, layout->function.name))
		return !frames->len;
	/* This is a call on its way to __call, or one that is made up for an attribute. */
	if (!found.is_builtin &&
	    u32_in(function, layout->function.flags) & layout->function.trampoline_flag)
		return true;
	found.saved_line = u32_in(read_op(reader, &found, word_in(frame, layout->frame.opline)), 0);
	found.ends_group =
		!found.is_builtin && u32_in(frame, layout->frame.flags) & layout->frame.top_flag;
	g_array_append_val(frames, found);
	return true;
}

bool php_read_frames(struct php_reader *reader, uint64_t innermost, GArray *frames)
{
	const struct php_layout *layout = reader->layout;
	uint64_t address = innermost;

	for (int steps = 0; address; steps++) {
		struct bytes frame = copied_at(reader->copies, address);
		uint64_t object = word_in(frame, layout->frame.object);

		if (frame.size < layout->frame.size || steps == MAX_STACK_DEPTH ||
		    frames->len >= MAX_STACK_DEPTH)
			return false;
		if (word_in(frame, layout->frame.function)) {
			if (!add_call(reader, address, frame, frames))
				break;
		} else if (object + layout->generator.placeholder == address &&
			   !add_generators(reader, object, frames)) {
			return false;
		}
		address = word_in(frame, layout->frame.caller);
	}
	/* C code has called the outermost frame, or else this is a call that is not linked yet. */
	return !frames->len || last_frame(frames)->ends_group || last_frame(frames)->is_builtin;
}
