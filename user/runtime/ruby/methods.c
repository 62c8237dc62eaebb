#include "user/runtime/ruby/methods.h"

#include "user/runtime/ruby/lines.h"

#define MAX_NESTED_BLOCKS 64

struct iseq {
	uint64_t address;
	uint64_t body;
	struct bytes header;
	struct bytes location;
	struct ruby_text owner;
	struct ruby_text label;
	struct ruby_text path;
};

struct bytes ruby_environment(const struct ruby_heap *heap, uint64_t environment)
{
	return copied_at(heap->copies, environment - ENVIRONMENT_FLAGS);
}

static bool is_internal(struct bytes object, uint64_t type)
{
	return (word_in(object, 0) & INTERNAL_TYPE_MASK) == type;
}

/* A block has the method that it is written in, even if define_method has made it another. */
static struct bytes method_of(const struct ruby_heap *heap, uint64_t address)
{
	struct bytes environment = ruby_environment(heap, address);

	for (int depth = 0; !(word_in(environment, ENVIRONMENT_FLAGS) & FLAG_LOCAL); depth++) {
		if (!environment.size || depth == MAX_NESTED_BLOCKS)
			return (struct bytes){ 0 };
		environment = ruby_environment(heap, word_in(environment, ENVIRONMENT_PARENT) &
							     ~(uint64_t)ENVIRONMENT_TAG_MASK);
	}

	struct bytes method = copied_at(heap->copies, word_in(environment, ENVIRONMENT_METHOD));

	/* A method that has matched a regular expression has its $~ here. */
	if (is_internal(method, TYPE_SPECIAL_VARIABLES))
		method = copied_at(heap->copies, word_in(method, SPECIAL_VARIABLES_METHOD));
	return is_internal(method, TYPE_METHOD_ENTRY) ? method : (struct bytes){ 0 };
}

static uint64_t hash_more(uint64_t hash, const void *bytes, size_t size)
{
	return hash_pair(hash, hash_bytes(bytes, size));
}

struct ruby_code ruby_c_method_code(const struct ruby_heap *heap, struct function_table *table,
				    uint64_t environment)
{
	struct bytes method = method_of(heap, environment);
	struct bytes definition = copied_at(heap->copies, word_in(method, METHOD_DEFINITION));
	uint64_t id = word_in(definition, DEFINITION_ID);
	struct ruby_code code = { .start = word_in(definition, DEFINITION_FUNCTION) };
	struct ruby_text owner;

	ruby_owner_read(heap, word_in(method, METHOD_OWNER), &owner);

	uint64_t identity = hash_more(id, owner.bytes, owner.length);

	code.function = function_table_find(table, identity);

	const char *label = code.function ? NULL : ruby_id_name(heap, id);

	if (label) {
		g_autofree char *name = g_strconcat(owner.bytes, label, NULL);

		code.function = function_table_add(table, identity,
						   &(struct function_facts){ .name = name });
	}
	return code;
}

/* The path may be in a pair with the real path. */
static bool read_path(const struct ruby_heap *heap, uint64_t path, struct ruby_text *text)
{
	struct bytes object = copied_at(heap->copies, path);

	if ((word_in(object, 0) & TYPE_MASK) == TYPE_ARRAY)
		path = word_in(object, ARRAY_EMBEDDED);
	return ruby_string_read(heap, path, text);
}

static bool read_iseq(const struct ruby_heap *heap, uint64_t address, struct iseq *iseq)
{
	struct bytes object = copied_at(heap->copies, address);

	iseq->address = address;
	iseq->body = word_in(object, ISEQ_BODY_POINTER);
	iseq->header = copied_at(heap->copies, iseq->body);
	iseq->location = copied_at(heap->copies, iseq->body + BODY_LOCATION);
	if (!is_internal(object, TYPE_ISEQ) || iseq->header.size < BODY_HEADER_SIZE ||
	    iseq->location.size < location_size(heap->engine->layout))
		return false;
	iseq->header.size = BODY_HEADER_SIZE;
	iseq->location.size = location_size(heap->engine->layout);
	return ruby_string_read(heap, word_in(iseq->location, LOCATION_LABEL), &iseq->label) &&
	       read_path(heap, word_in(iseq->location, LOCATION_PATH), &iseq->path);
}

static uint64_t identity_of(const struct iseq *iseq)
{
	uint64_t hash = hash_more(iseq->address, iseq->header.data, iseq->header.size);

	hash = hash_more(hash, iseq->location.data, iseq->location.size);
	hash = hash_more(hash, iseq->owner.bytes, iseq->owner.length);
	hash = hash_more(hash, iseq->label.bytes, iseq->label.length);
	return hash_more(hash, iseq->path.bytes, iseq->path.length);
}

static bool is_as_sampled(const struct ruby_heap *heap, const struct iseq *iseq)
{
	struct ruby_heap now = ruby_heap_now(heap);
	uint8_t object[ISEQ_HEADER_SIZE];
	struct bytes bytes = { .data = object, .size = sizeof(object) };
	g_autofree uint8_t *body = g_malloc(BODY_LOCATION + iseq->location.size);
	struct ruby_text label;

	return ruby_read(&now, iseq->address, object, sizeof(object)) &&
	       is_internal(bytes, TYPE_ISEQ) && word_in(bytes, ISEQ_BODY_POINTER) == iseq->body &&
	       ruby_read(&now, iseq->body, body, BODY_LOCATION + iseq->location.size) &&
	       !memcmp(body, iseq->header.data, iseq->header.size) &&
	       !memcmp(body + BODY_LOCATION, iseq->location.data, iseq->location.size) &&
	       ruby_string_read(&now, word_in(iseq->location, LOCATION_LABEL), &label) &&
	       !strcmp(label.bytes, iseq->label.bytes);
}

static uint32_t first_line_of(const struct ruby_layout *layout, const struct iseq *iseq)
{
	int32_t line = (int32_t)number_in(iseq->location, LOCATION_FIRST_LINE, sizeof(line));

	return line > 0 ? (uint32_t)line >> layout->first_line_is_tagged : 0;
}

/* The label "block in run" becomes "block in Job#run /app/job.rb:7". */
static char *name_of(const struct iseq *iseq, uint32_t first_line)
{
	const char *space = strrchr(iseq->label.bytes, ' ');
	const char *method = space ? space + 1 : iseq->label.bytes;
	GString *name = g_string_new(iseq->label.bytes);

	/* Code that a method has given to eval can be <compiled>, which is not an operator. */
	if (*method != '<' || !g_ascii_isalpha(method[1]))
		g_string_insert(name, method - iseq->label.bytes, iseq->owner.bytes);
	g_string_append_printf(name, " %s", iseq->path.bytes);
	if (first_line)
		g_string_append_printf(name, ":%u", first_line);
	return g_string_free(name, FALSE);
}

static struct interpreted_function *add_function(const struct ruby_heap *heap,
						 struct function_table *table,
						 const struct iseq *iseq, uint32_t code_words)
{
	uint32_t first_line = first_line_of(heap->engine->layout, iseq);
	g_autofree char *name = name_of(iseq, first_line);
	g_autoptr(GArray) lines = ruby_lines_read(heap, iseq->location, code_words);
	struct function_facts facts = {
		.name = name,
		.file = iseq->path.bytes,
		.start_line = first_line,
		.lines = (const struct line_start *)lines->data,
		.line_count = is_as_sampled(heap, iseq) ? lines->len : 0,
	};

	return function_table_add(table, identity_of(iseq), &facts);
}

struct ruby_code ruby_iseq_code(const struct ruby_heap *heap, struct function_table *table,
				uint64_t address, uint64_t environment)
{
	struct iseq iseq;

	if (!read_iseq(heap, address, &iseq))
		return (struct ruby_code){ 0 };
	ruby_owner_read(heap, word_in(method_of(heap, environment), METHOD_OWNER), &iseq.owner);

	struct ruby_code code = {
		.function = function_table_find(table, identity_of(&iseq)),
		.start = word_in(iseq.header, BODY_CODE),
		.words = (uint32_t)number_in(iseq.header, BODY_CODE_WORDS, sizeof(uint32_t)),
	};

	if (!code.function)
		code.function = add_function(heap, table, &iseq, code.words);
	return code;
}
