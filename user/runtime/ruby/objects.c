#include "user/runtime/ruby/objects.h"

#define STRING_LENGTH_SHIFT 14
#define IDS_IN_BLOCK 512
#define WORDS_FOR_ID 2
#define SHAPE_SHIFT 32
#define MAX_SHAPE_DEPTH 256
#define MAX_CACHED_SYMBOLS 16384

void ruby_symbols_init(struct ruby_symbols *symbols)
{
	*symbols = (struct ruby_symbols){
		.names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.first_variables = g_hash_table_new(NULL, NULL),
	};
}

void ruby_symbols_clear(struct ruby_symbols *symbols)
{
	g_hash_table_unref(symbols->names);
	g_hash_table_unref(symbols->first_variables);
}

void ruby_symbols_trim(struct ruby_symbols *symbols)
{
	if (g_hash_table_size(symbols->names) > MAX_CACHED_SYMBOLS)
		g_hash_table_remove_all(symbols->names);
	if (g_hash_table_size(symbols->first_variables) > MAX_CACHED_SYMBOLS)
		g_hash_table_remove_all(symbols->first_variables);
}

struct ruby_heap ruby_heap_now(const struct ruby_heap *heap)
{
	struct ruby_heap now = *heap;

	now.copies = NULL;
	return now;
}

bool ruby_read(const struct ruby_heap *heap, uint64_t address, void *buffer, size_t size)
{
	if (!heap->copies)
		return process_read(heap->process, address, buffer, size);

	struct bytes copy = copied_at(heap->copies, address);

	if (!copy.size || copy.size < size)
		return false;
	memcpy(buffer, copy.data, size);
	return true;
}

uint64_t ruby_word(const struct ruby_heap *heap, uint64_t address)
{
	uint64_t word;

	return ruby_read(heap, address, &word, sizeof(word)) ? word : 0;
}

struct object {
	uint64_t words[MIN_OBJECT_SIZE / WORD_SIZE];
};

static bool read_object(const struct ruby_heap *heap, uint64_t address, uint64_t type,
			struct object *object)
{
	return address && address % WORD_SIZE == 0 &&
	       ruby_read(heap, address, object, sizeof(*object)) &&
	       (object->words[0] & TYPE_MASK) == type;
}

static uint64_t field_of(const struct object *object, size_t offset)
{
	return object->words[offset / WORD_SIZE];
}

/* BPF cannot read a page that the process has not touched, such as one of constants after a fork.
 */
static bool read_late(const struct ruby_heap *heap, uint64_t string, const struct object *sampled,
		      struct ruby_text *text)
{
	struct ruby_heap now = ruby_heap_now(heap);
	uint64_t pointer = field_of(sampled, STRING_POINTER);
	struct object object;

	return heap->copies && ruby_read(&now, pointer, text->bytes, text->length) &&
	       read_object(&now, string, TYPE_STRING, &object) &&
	       field_of(&object, STRING_POINTER) == pointer &&
	       field_of(&object, STRING_LENGTH) == text->length;
}

static bool read_characters(const struct ruby_heap *heap, uint64_t string,
			    const struct object *object, struct ruby_text *text)
{
	const struct ruby_layout *layout = heap->engine->layout;
	uint64_t flags = object->words[0];

	if (!(flags & STRING_IS_ON_HEAP) && layout->string_length_mask) {
		text->length = (flags & layout->string_length_mask) >> STRING_LENGTH_SHIFT;
		if (text->length > sizeof(*object) - layout->string_embedded)
			return false;
		memcpy(text->bytes, (const char *)object + layout->string_embedded, text->length);
		return true;
	}
	text->length = field_of(object, STRING_LENGTH);
	if (!text->length || text->length > MAX_TEXT_LENGTH)
		return !text->length;
	if (!(flags & STRING_IS_ON_HEAP))
		return ruby_read(heap, string + STRING_POINTER, text->bytes, text->length);
	return ruby_read(heap, field_of(object, STRING_POINTER), text->bytes, text->length) ||
	       read_late(heap, string, object, text);
}

bool ruby_string_read(const struct ruby_heap *heap, uint64_t string, struct ruby_text *text)
{
	struct object object;
	bool was_read = read_object(heap, string, TYPE_STRING, &object) &&
			read_characters(heap, string, &object, text);

	text->length = was_read ? text->length : 0;
	text->bytes[text->length] = '\0';
	return was_read;
}

static uint64_t element_of(const struct ruby_heap *now, uint64_t array, uint64_t index)
{
	struct object object;

	if (!read_object(now, array, TYPE_ARRAY, &object))
		return 0;

	bool is_embedded = object.words[0] & ARRAY_IS_EMBEDDED;
	uint64_t length = is_embedded
				  ? (object.words[0] & now->engine->layout->array_length_mask) >>
					    ARRAY_LENGTH_SHIFT
				  : field_of(&object, ARRAY_LENGTH);
	uint64_t first = is_embedded ? array + ARRAY_EMBEDDED : field_of(&object, ARRAY_POINTER);

	return index < length ? ruby_word(now, first + index * WORD_SIZE) : 0;
}

static uint64_t string_of_id(const struct ruby_heap *now, uint64_t table, uint64_t id)
{
	uint64_t serial = id > now->engine->layout->last_operator_id ? id >> ID_SERIAL_SHIFT : id;
	uint64_t block = element_of(now, ruby_word(now, table), serial / IDS_IN_BLOCK);

	return element_of(now, block, serial % IDS_IN_BLOCK * WORDS_FOR_ID);
}

/* The collector may move the string meanwhile. */
static bool read_id(const struct ruby_heap *now, uint64_t table, uint64_t id,
		    struct ruby_text *text)
{
	uint64_t string = string_of_id(now, table, id);

	return ruby_string_read(now, string, text) && string_of_id(now, table, id) == string;
}

/* The ID of a character is its code. */
static uint64_t find_table(const struct ruby_heap *now)
{
	struct ruby_text text;

	for (size_t i = 0; i < now->engine->symbol_table_count; i++) {
		uint64_t table = now->engine->symbol_tables[i] + now->load_bias;

		if (read_id(now, table, '+', &text) && !strcmp(text.bytes, "+"))
			return table;
	}
	return 0;
}

const char *ruby_id_name(const struct ruby_heap *heap, uint64_t id)
{
	struct ruby_symbols *symbols = heap->symbols;
	char *name = g_hash_table_lookup(symbols->names, GSIZE_TO_POINTER(id));
	struct ruby_heap now = ruby_heap_now(heap);
	struct ruby_text text;

	if (name || !id)
		return name;
	if (!symbols->table)
		symbols->table = find_table(&now);
	if (!symbols->table || !read_id(&now, symbols->table, id, &text))
		return NULL;
	name = g_strdup(text.bytes);
	g_hash_table_insert(symbols->names, GSIZE_TO_POINTER(id), name);
	return name;
}

/* A shape adds one variable to its parent's, or something else. The root's has none. */
static uint64_t read_first_variable(const struct ruby_heap *now, uint64_t shape)
{
	const struct ruby_layout *layout = now->engine->layout;
	uint64_t vm = ruby_word(now, now->engine->vm + now->load_bias);
	uint64_t shapes = ruby_word(now, vm + layout->vm_shapes);
	uint64_t id = 0;

	for (int depth = 0; depth < MAX_SHAPE_DEPTH; depth++) {
		struct object object;
		struct bytes bytes = { .data = &object,
				       .size = MIN(sizeof(object), layout->shape_size) };

		if (!ruby_read(now, shapes + shape * layout->shape_size, &object, bytes.size))
			return 0;
		if (!number_in(bytes, layout->shape_variable_count, sizeof(uint32_t)))
			return id;
		id = word_in(bytes, layout->shape_name);
		shape = number_in(bytes, layout->shape_parent, sizeof(uint32_t));
	}
	return 0;
}

static uint64_t first_variable_in_shape(const struct ruby_heap *heap, uint64_t shape)
{
	GHashTable *known = heap->symbols->first_variables;
	uint64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(known, GSIZE_TO_POINTER(shape)));
	struct ruby_heap now = ruby_heap_now(heap);

	if (!id && (id = read_first_variable(&now, shape)))
		g_hash_table_insert(known, GSIZE_TO_POINTER(shape), GSIZE_TO_POINTER(id));
	return id;
}

/* Where the way leads to the first instance variable, that must be the one of this name. */
static uint64_t follow_way(const struct ruby_heap *heap, uint64_t class, const char *variable)
{
	const struct ruby_layout *layout = heap->engine->layout;
	const struct ruby_way *way = &layout->class_name;
	uint64_t holder = class;
	uint64_t pair[2] = { 0 };

	for (size_t i = 0; i + 1 < way->length && holder; i++)
		holder = ruby_word(heap, holder + way->offsets[i]);

	uint64_t address = holder + way->offsets[way->length - 1];

	if (!holder || layout->class_attached)
		return holder ? ruby_word(heap, address) : 0;
	if (layout->name_follows_key) {
		if (!ruby_read(heap, address - WORD_SIZE, pair, sizeof(pair)))
			return 0;
	} else {
		pair[0] = first_variable_in_shape(heap, ruby_word(heap, class) >> SHAPE_SHIFT);
		pair[1] = ruby_word(heap, address);
	}
	return g_strcmp0(ruby_id_name(heap, pair[0]), variable) ? 0 : pair[1];
}

static bool is_singleton(const struct ruby_heap *heap, uint64_t flags)
{
	return (flags & TYPE_MASK) == TYPE_CLASS && flags & heap->engine->layout->singleton_flag;
}

void ruby_owner_read(const struct ruby_heap *heap, uint64_t class, struct ruby_text *text)
{
	uint16_t attached = heap->engine->layout->class_attached;
	char separator = '#';

	if (is_singleton(heap, ruby_word(heap, class))) {
		class = attached ? ruby_word(heap, class + attached)
				 : follow_way(heap, class, "__attached__");
		separator = '.';
	}

	uint64_t flags = ruby_word(heap, class);
	bool may_have_name = ((flags & TYPE_MASK) == TYPE_CLASS && !is_singleton(heap, flags)) ||
			     (flags & TYPE_MASK) == TYPE_MODULE;

	ruby_string_read(heap, may_have_name ? follow_way(heap, class, "__classpath__") : 0, text);
	/* A class inside one without a name has an address in its own. */
	if (!text->length || text->length == MAX_TEXT_LENGTH || *text->bytes == '#')
		text->length = 0;
	else
		text->bytes[text->length++] = separator;
	text->bytes[text->length] = '\0';
}
