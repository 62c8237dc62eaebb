#include "user/runtime/hotspot/methods.h"

#include "resolve/names/jit_names.h"
#include "user/runtime/hotspot/bytecodes.h"

#define MAX_BODY_HEADER_SIZE 128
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

static uint16_t read_index(const struct jvm *jvm, uint64_t base, struct vm_field field)
{
	return (uint16_t)vm_read(jvm->process, base, field);
}

/* Returns NULL if the symbol does not look like a name. */
static char *read_symbol(const struct jvm *jvm, uint64_t address)
{
	size_t length = MIN(read_index(jvm, address, jvm->layout.symbol_length), MAX_SYMBOL_SIZE);
	g_autofree char *text = g_malloc0(length + 1);

	if (!length ||
	    !process_read(jvm->process, address + jvm->layout.symbol_text.offset, text, length) ||
	    strlen(text) != length)
		return NULL;
	return g_steal_pointer(&text);
}

static char *read_pool_symbol(const struct jvm *jvm, uint64_t pool, uint16_t index)
{
	uint64_t slot = pool + jvm->layout.pool_size.offset + index * WORD_SIZE;

	return index ? read_symbol(jvm, vm_read_word(jvm->process, slot) & ~UINT64_C(1)) : NULL;
}

/* Each entry moves on from the one before: in one byte if it can, else by two signed numbers. */
static void read_lines(struct jvm *jvm, uint64_t address, size_t size, GArray *lines)
{
	g_autofree uint8_t *bytes = g_malloc(size + 1);
	struct byte_reader reader = {
		.bytes = bytes, .size = process_read_some(jvm->process, address, bytes, size)
	};
	struct method_line entry = { 0 };

	for (uint8_t byte; (byte = byte_reader_u8(&reader));) {
		bool is_long = byte == LONG_LINE_ENTRY;

		entry.bytecode_index +=
			(uint64_t)(is_long ? zigzag_decode(read_unsigned5(jvm, &reader))
					   : byte >> 3);
		entry.line += (uint32_t)(is_long ? zigzag_decode(read_unsigned5(jvm, &reader))
						 : byte & 7);
		if (!reader.failed)
			g_array_append_val(lines, entry);
	}
	/* A small table can unpack to many entries, which are sorted and kept. */
	process_charge_reads(jvm->process, lines->len / LINES_PER_READ);
	g_array_sort(lines, compare_leading_u64);
}

/* The version is not among the exported fields, but has always come right after the length. */
static uint64_t read_pool_version(const struct jvm *jvm, uint64_t pool)
{
	return (uint64_t)vm_read(jvm->process, pool + sizeof(int32_t), jvm->layout.pool_length);
}

static bool read_names(struct jvm *jvm, uint64_t pool, uint16_t name_index, struct method *method)
{
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t holder = (uint64_t)vm_read(jvm->process, pool, layout->pool_class);
	uint64_t symbol = (uint64_t)vm_read(jvm->process, holder, layout->class_name);
	g_autofree char *name = read_pool_symbol(jvm, pool, name_index);
	g_autofree char *class_name = read_symbol(jvm, symbol);

	if (!name || !class_name)
		return false;

	g_autofree char *file =
		read_pool_symbol(jvm, pool,
				 read_index(jvm, pool, layout->pool_source_file) |
					 read_index(jvm, holder, layout->class_source_file));
	g_autofree char *stable = java_stable_name(class_name);
	g_autofree char *whole = g_strconcat(stable, ".", name, NULL);

	method->name = g_string_chunk_insert_const(jvm->names, whole);
	method->file = file ? g_string_chunk_insert_const(jvm->names, file) : NULL;
	method->identity = (struct method_identity){
		.pool = pool,
		.pool_version = read_pool_version(jvm, pool),
		.holder = holder,
		.class_name_hash =
			(uint32_t)vm_read(jvm->process, symbol, layout->symbol_hash) >> 16,
	};
	method->is_superseded = layout->class_pool.exists &&
				(uint64_t)vm_read(jvm->process, holder, layout->class_pool) != pool;
	return true;
}

static bool may_call(struct jvm *jvm, const struct method *method)
{
	g_autofree uint8_t *code = g_malloc(method->code_size + 1);

	return !process_read(jvm->process, method->bytecodes, code, method->code_size) ||
	       bytecodes_may_call(code, method->code_size);
}

static struct method *read_method(struct jvm *jvm, uint64_t address)
{
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t body = (uint64_t)vm_read(jvm->process, address, layout->method_body);
	size_t size = MIN(layout->body_size.offset, MAX_BODY_HEADER_SIZE);
	uint8_t header[MAX_BODY_HEADER_SIZE];
	struct method method = { .bytecodes = body + size };

	if (!process_read(jvm->process, body, header, size) ||
	    !read_names(jvm, (uint64_t)vm_extract(header, size, layout->body_pool),
			(uint16_t)vm_extract(header, size, layout->body_name), &method))
		return NULL;
	method.code_size = (uint16_t)vm_extract(header, size, layout->body_code_size);
	method.may_call = may_call(jvm, &method);
	method.lines = g_array_new(FALSE, FALSE, sizeof(struct method_line));

	uint64_t table = method.bytecodes + method.code_size;
	uint64_t end = body + (uint64_t)vm_extract(header, size, layout->body_words) * WORD_SIZE;

	if (vm_extract(header, size, layout->body_flags) & HAS_LINE_TABLE)
		read_lines(jvm, table, MIN(end - table, MAX_LINE_TABLE_SIZE), method.lines);
	return g_memdup2(&method, sizeof(method));
}

void method_free(struct method *method)
{
	if (!method)
		return;
	g_array_unref(method->lines);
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

/* Gives the cached method if the address still holds it, and NULL if it holds none. */
static struct method *read_again(struct jvm *jvm, uint64_t address, struct method *cached,
				 bool *has_exited)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);
	struct method *fresh = read_method(jvm, address);
	uint32_t epoch = 0;

	/* After the method, so that an unloading in the middle of reading it shows. */
	bool has_epoch = process_read(
		jvm->process, jvm->unload_counter ? jvm->unload_counter : jvm->call_stub_return,
		&epoch, sizeof(epoch));

	*has_exited = !has_epoch && !process_is_out_of_reads(jvm->process);
	redefinitions_check(&jvm->redefinitions, jvm->process, &jvm->layout);
	if (!fresh || !has_epoch) {
		method_free(fresh);
		return NULL;
	}
	if (cached && is_same_method(cached, fresh)) {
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
		jvm->cached_size += fresh->lines->len * sizeof(struct method_line) +
				    strlen(fresh->name) + (fresh->file ? strlen(fresh->file) : 0);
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

	if (cached && cached->checked_at < jvm->sample_time)
		cached->checked_at = 0;
}

struct source_function method_at(const struct method *method, int64_t bytecode_index)
{
	const struct method_line *lines = (const struct method_line *)method->lines->data;
	size_t count = count_at_or_below(lines, method->lines->len, sizeof(*lines),
					 (uint64_t)MAX(bytecode_index, 0));

	return (struct source_function){ .name = method->name,
					 .file = method->file,
					 .start_line = method->lines->len ? lines[0].line : 0,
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
