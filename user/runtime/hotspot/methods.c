#include "user/runtime/hotspot/methods.h"

#include "resolve/names/jit_names.h"
#include "user/runtime/hotspot/bytecodes.h"

#define MAX_BODY_HEADER_SIZE 128
#define METHOD_HEADER_SIZE 64
#define USUAL_BODY_SIZE 768
#define USUAL_SYMBOL_SIZE 128
#define MAX_COPY_SIZE 1024
#define LINES_PER_READ 4
#define MAX_SYMBOL_SIZE 1024
#define MAX_LINE_TABLE_SIZE (64 * KIB)
#define HAS_LINE_TABLE 1
#define LONG_LINE_ENTRY 0xff
#define UNSIGNED5_LAST_BELOW 192

struct method_line {
	uint64_t bytecode_index;
	uint32_t line;
};

/* What the methods of one constant pool have in common. */
struct class
{
	struct method_identity identity;
	const char *name;
	const char *file;
	bool is_superseded;
};

/* The part of an object that was read at once. */
struct copy {
	struct process *process;
	uint64_t address;
	size_t size;
	uint8_t bytes[MAX_COPY_SIZE];
};

static void copy_take(struct copy *copy, const struct jvm *jvm, uint64_t address, size_t size)
{
	copy->process = jvm->process;
	copy->address = address;
	copy->size =
		process_read_some(jvm->process, address, copy->bytes, MIN(size, MAX_COPY_SIZE));
}

/* What is not in the copy is read from the process. */
static size_t copy_read(const struct copy *copy, uint64_t address, void *buffer, size_t size)
{
	uint64_t offset = address - copy->address;

	if (offset > copy->size || size > copy->size - offset)
		return process_read_some(copy->process, address, buffer, size);
	memcpy(buffer, copy->bytes + offset, size);
	return size;
}

static uint64_t copy_field(const struct copy *copy, uint64_t base, struct vm_field field)
{
	uint8_t bytes[sizeof(uint64_t)];
	size_t size = field.exists ? copy_read(copy, base + field.offset, bytes, field.width) : 0;

	field.offset = 0;
	return (uint64_t)vm_extract(bytes, size, field);
}

uint32_t read_unsigned5(const struct jvm *jvm, struct byte_reader *reader)
{
	uint32_t bias = jvm->layout.has_biased_numbers.exists;
	uint32_t value = 0;

	for (unsigned int i = 0; i < 5; i++) {
		uint8_t byte = byte_reader_u8(reader);

		value += (byte - bias) << (6 * i);
		if (byte < UNSIGNED5_LAST_BELOW)
			break;
	}
	return value;
}

char *read_symbol(const struct jvm *jvm, uint64_t address, uint64_t *hash)
{
	const struct hotspot_layout *layout = &jvm->layout;
	struct copy symbol;

	copy_take(&symbol, jvm, address, USUAL_SYMBOL_SIZE);

	size_t length = (uint16_t)copy_field(&symbol, address, layout->symbol_length);

	length = MIN(length, MAX_SYMBOL_SIZE);

	g_autofree char *text = g_malloc0(length + 1);

	copy_read(&symbol, address + layout->symbol_text.offset, text, length);
	if (hash)
		*hash = (uint32_t)copy_field(&symbol, address, layout->symbol_hash) >> 16;
	return length && strlen(text) == length ? g_steal_pointer(&text) : NULL;
}

char *read_pool_symbol(const struct jvm *jvm, uint64_t pool, uint16_t index)
{
	uint64_t slot = pool + jvm->layout.pool_size.offset + index * WORD_SIZE;

	return index ? read_symbol(jvm, vm_read_word(jvm->process, slot) & ~UINT64_C(1), NULL)
		     : NULL;
}

/* Each entry moves on from the one before: in one byte if it can, else by two signed numbers. */
static void read_lines(struct jvm *jvm, const struct copy *copy, uint64_t address, size_t size,
		       struct method *method)
{
	g_autofree uint8_t *bytes = g_malloc(size + 1);
	g_autofree struct method_line *lines = g_new(struct method_line, size + 1);
	struct byte_reader reader = { .bytes = bytes,
				      .size = copy_read(copy, address, bytes, size) };
	size_t count = 0;
	bool is_sorted = true;
	struct method_line entry = { 0 };

	for (uint8_t byte; (byte = byte_reader_u8(&reader));) {
		bool is_long = byte == LONG_LINE_ENTRY;

		entry.bytecode_index +=
			(uint64_t)(is_long ? zigzag_decode(read_unsigned5(jvm, &reader))
					   : byte >> 3);
		entry.line += (uint32_t)(is_long ? zigzag_decode(read_unsigned5(jvm, &reader))
						 : byte & 7);
		if (reader.failed)
			break;
		is_sorted &= !count || lines[count - 1].bytecode_index <= entry.bytecode_index;
		lines[count++] = entry;
	}
	/* A small table can unpack to many entries, which are sorted and kept. */
	process_charge_reads(jvm->process, count / LINES_PER_READ);
	if (!is_sorted)
		g_qsort_with_data(lines, (int)count, sizeof(*lines), compare_leading_u64_with_data,
				  NULL);
	method->lines = g_memdup2(lines, count * sizeof(*lines));
	method->line_count = count;
}

static bool read_class(struct jvm *jvm, uint64_t address, struct class *class)
{
	const struct hotspot_layout *layout = &jvm->layout;
	struct method_identity identity = { .pool = address };
	struct copy pool;
	struct copy holder;

	copy_take(&pool, jvm, address, layout->pool_size.offset);
	identity.holder = copy_field(&pool, address, layout->pool_class);
	/* The version is not an exported field, but has always come right after the length. */
	identity.pool_version = copy_field(&pool, address + sizeof(int32_t), layout->pool_length);
	copy_take(&holder, jvm, identity.holder,
		  MAX(layout->class_name.offset, layout->class_pool.offset) + WORD_SIZE);

	g_autofree char *name =
		read_symbol(jvm, copy_field(&holder, identity.holder, layout->class_name),
			    &identity.class_name_hash);

	if (!name)
		return false;

	g_autofree char *stable = java_stable_name(name);
	g_autofree char *file = read_pool_symbol(
		jvm, address,
		(uint16_t)(copy_field(&pool, address, layout->pool_source_file) |
			   copy_field(&holder, identity.holder, layout->class_source_file)));

	*class = (struct class){
		.identity = identity,
		.name = g_string_chunk_insert_const(jvm->names, stable),
		.file = file ? g_string_chunk_insert_const(jvm->names, file) : NULL,
		.is_superseded =
			layout->class_pool.exists &&
			copy_field(&holder, identity.holder, layout->class_pool) != address,
	};
	return true;
}

static bool read_names(struct jvm *jvm, uint64_t pool, uint16_t name_index, struct method *method,
		       struct class *class)
{
	const struct class *known = g_hash_table_lookup(jvm->classes, GSIZE_TO_POINTER(pool));
	g_autofree char *name = read_pool_symbol(jvm, pool, name_index);

	if (known)
		*class = *known;
	if (!name || (!known && !read_class(jvm, pool, class)))
		return false;

	g_autofree char *whole = g_strconcat(class->name, ".", name, NULL);

	method->name = g_string_chunk_insert_const(jvm->names, whole);
	method->file = class->file;
	method->identity = class->identity;
	method->is_superseded = class->is_superseded;
	return true;
}

static bool may_call(const struct copy *copy, const struct method *method)
{
	g_autofree uint8_t *code = g_malloc(method->code_size + 1);

	return copy_read(copy, method->bytecodes, code, method->code_size) < method->code_size ||
	       bytecodes_may_call(code, method->code_size);
}

static struct method *read_method(struct jvm *jvm, uint64_t address, struct class *class)
{
	const struct hotspot_layout *layout = &jvm->layout;
	size_t before = MIN(address % SNAPSHOT_PAGE_SIZE, USUAL_BODY_SIZE);
	size_t size = MIN(layout->body_size.offset, MAX_BODY_HEADER_SIZE);
	uint8_t header[MAX_BODY_HEADER_SIZE];
	struct copy copy;

	/* HotSpot allocates a method right after its body, so one read mostly gets both. */
	copy_take(&copy, jvm, address - before, before + METHOD_HEADER_SIZE);

	uint64_t body = copy_field(&copy, address, layout->method_body);
	struct method method = { .bytecodes = body + size };

	if (body - copy.address >= copy.size)
		copy_take(&copy, jvm, body, USUAL_BODY_SIZE);
	if (copy_read(&copy, body, header, size) < size ||
	    !read_names(jvm, (uint64_t)vm_extract(header, size, layout->body_pool),
			(uint16_t)vm_extract(header, size, layout->body_name), &method, class))
		return NULL;
	method.code_size = (uint16_t)vm_extract(header, size, layout->body_code_size);
	method.may_call = may_call(&copy, &method);

	uint64_t table = method.bytecodes + method.code_size;
	uint64_t end = body + (uint64_t)vm_extract(header, size, layout->body_words) * WORD_SIZE;

	if (vm_extract(header, size, layout->body_flags) & HAS_LINE_TABLE)
		read_lines(jvm, &copy, table, MIN(end - table, MAX_LINE_TABLE_SIZE), &method);
	return g_memdup2(&method, sizeof(method));
}

void method_free(struct method *method)
{
	if (!method)
		return;
	g_free(method->lines);
	g_clear_pointer(&method->sites, g_hash_table_unref);
	g_free(method);
}

static bool is_same_method(const struct method *first, const struct method *second)
{
	return first->name == second->name && first->bytecodes == second->bytecodes &&
	       !memcmp(&first->identity, &second->identity, sizeof(first->identity));
}

static bool has_escaped_redefinition(const struct jvm *jvm, const struct method *method)
{
	if (method->known_from > jvm->sample_time)
		return false;
	return method->checked_at >= jvm->sample_time ||
	       (!method->is_superseded &&
		redefinitions_spare(&jvm->redefinitions, method->checked_at, jvm->sample_time));
}

static bool is_known_at_sample(const struct jvm *jvm, const struct method *method)
{
	if (!has_escaped_redefinition(jvm, method))
		return false;
	if (!jvm->sample_has_epoch)
		return method->checked_at >= jvm->sample_time;
	return method->checked_at && method->first_epoch <= jvm->sample_epoch &&
	       jvm->sample_epoch <= method->last_epoch;
}

uint64_t method_valid_until(const struct jvm *jvm, const struct method *method)
{
	return jvm->sample_has_epoch && !method->is_superseded &&
			       redefinitions_spare(&jvm->redefinitions, method->checked_at, 0)
		       ? UINT64_MAX
		       : method->checked_at;
}

/* Returns false if the unload counter, which comes after the method, cannot be read. */
static bool read_with_epoch(struct jvm *jvm, uint64_t address, struct method **method,
			    uint32_t *epoch)
{
	struct class class;

	for (;;) {
		*method = read_method(jvm, address, &class);

		/* After the method, so that an unloading in the middle of reading it shows. */
		bool has_epoch = process_read(jvm->process,
					      jvm->unload_counter ? jvm->unload_counter
								  : jvm->call_stub_return,
					      epoch, sizeof(*epoch));

		redefinitions_check(&jvm->redefinitions, jvm->process, &jvm->layout);
		if (!has_epoch || !*method)
			return has_epoch;
		if (jvm->sample_has_epoch && *epoch == jvm->sample_epoch &&
		    !jvm->redefinitions.count)
			break;
		if (!g_hash_table_size(jvm->classes))
			return true;
		/* A known class may have gone since, so the method is read again without them. */
		g_hash_table_remove_all(jvm->classes);
		method_free(*method);
	}
	if (!class.is_superseded &&
	    !g_hash_table_contains(jvm->classes, GSIZE_TO_POINTER(class.identity.pool)))
		g_hash_table_insert(jvm->classes, GSIZE_TO_POINTER(class.identity.pool),
				    g_memdup2(&class, sizeof(class)));
	return true;
}

/* Gives the cached method if the address still holds it, and NULL if it holds none. */
static struct method *read_again(struct jvm *jvm, uint64_t address, struct method *cached,
				 bool *has_exited)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);
	struct method *fresh;
	uint32_t epoch = 0;
	bool has_epoch = read_with_epoch(jvm, address, &fresh, &epoch);
	bool is_same = has_epoch && cached && fresh && is_same_method(cached, fresh);

	if (has_epoch && jvm->sample_has_epoch && epoch != jvm->sample_epoch && !is_same)
		unloading_note_loss(&jvm->unloading, jvm->sample_epoch, jvm->sample_time);
	*has_exited = !has_epoch && !process_is_out_of_reads(jvm->process);
	if (cached && !is_same)
		known_frames_clear(&jvm->known_frames);
	if (!fresh || !has_epoch) {
		method_free(fresh);
		return NULL;
	}
	if (is_same) {
		cached->is_superseded = fresh->is_superseded;
		method_free(fresh);
		fresh = cached;
	} else {
		if (g_hash_table_steal(jvm->methods, GSIZE_TO_POINTER(address)))
			g_ptr_array_add(jvm->dropped_methods, cached);
		g_hash_table_insert(jvm->methods, GSIZE_TO_POINTER(address), fresh);
		fresh->first_epoch = epoch;
		fresh->known_from =
			cached && cached->is_superseded ? now : jvm->redefinitions.unchanged_since;
		jvm->cached_size += fresh->line_count * sizeof(struct method_line) +
				    2 * strlen(fresh->name) +
				    (fresh->file ? strlen(fresh->file) : 0);
	}
	/* The method is known only up to the sample: by now it may be dead, but not reused. */
	fresh->last_epoch = MAX(fresh->last_epoch, jvm->sample_epoch);
	fresh->checked_at = now;
	return fresh;
}

enum method_match method_find(struct jvm *jvm, uint64_t address, struct method **found)
{
	struct method *cached = g_hash_table_lookup(jvm->methods, GSIZE_TO_POINTER(address));
	bool has_exited;

	*found = cached;
	if (cached && is_known_at_sample(jvm, cached))
		return METHOD_FOUND;
	/* The method was read after the sample, so reading it again would tell no more. */
	if (cached && cached->known_from > jvm->sample_time)
		return METHOD_AMBIGUOUS;
	*found = read_again(jvm, address, cached, &has_exited);
	if (*found)
		return is_known_at_sample(jvm, *found) ? METHOD_FOUND : METHOD_AMBIGUOUS;
	if (has_exited && cached && !jvm->sample_has_epoch && !jvm->redefinitions.count) {
		*found = cached;
		return METHOD_FOUND;
	}
	return has_exited || cached || jvm->redefinitions.unchanged_since > jvm->sample_time
		       ? METHOD_AMBIGUOUS
		       : METHOD_INVALID;
}

void method_doubt(struct jvm *jvm, uint64_t address)
{
	struct method *cached = g_hash_table_lookup(jvm->methods, GSIZE_TO_POINTER(address));

	if (!cached || cached->checked_at >= jvm->sample_time)
		return;
	cached->checked_at = 0;
	g_hash_table_remove(jvm->classes, GSIZE_TO_POINTER(cached->identity.pool));
}

struct source_function method_at(const struct method *method, int64_t bytecode_index)
{
	const struct method_line *lines = method->lines;
	size_t count = count_at_or_below(lines, method->line_count, sizeof(*lines),
					 (uint64_t)MAX(bytecode_index, 0));

	return (struct source_function){ .name = method->name,
					 .file = method->file,
					 .start_line = method->line_count ? lines[0].line : 0,
					 .line = count ? lines[count - 1].line : 0 };
}

const struct inline_chain *method_interpreted_site(struct method *method, int64_t bytecode_index)
{
	struct source_function function = method_at(method, bytecode_index);

	if (!method->sites)
		method->sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	struct inline_chain *site =
		g_hash_table_lookup(method->sites, GUINT_TO_POINTER(function.line));

	if (!site) {
		site = inline_chain_new(tier_find("hotspot", "interpreter"), 0, 1);
		site->functions[0] = function;
		g_hash_table_insert(method->sites, GUINT_TO_POINTER(function.line), site);
	}
	return site;
}
