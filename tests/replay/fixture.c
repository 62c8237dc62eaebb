/* The file is xz. In it, each item is a struct item_header, its path with a NUL, and its bytes. */
#include "tests/replay/fixture.h"

#include <lzma.h>

#include "resolve/base/byte_reader.h"

#define MAX_UNPACKED_SIZE (256 * MIB)

struct fixture {
	GTree *items;
};

struct item_header {
	uint32_t kind;
	uint32_t batch;
	uint64_t offset;
	uint64_t size;
};

static int compare_numbers(uint64_t left, uint64_t right)
{
	return (left > right) - (left < right);
}

static int compare_paths(const struct item_key *left, const struct item_key *right)
{
	if (left->kind != right->kind)
		return compare_numbers(left->kind, right->kind);
	return strcmp(left->path, right->path);
}

static int compare_places(const struct item_key *left, const struct item_key *right)
{
	int order = compare_paths(left, right);

	return order ? order : compare_numbers(left->offset, right->offset);
}

static int compare_keys(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
	const struct item_key *first = left;
	const struct item_key *second = right;
	int order = compare_places(first, second);

	return order ? order : compare_numbers(first->batch, second->batch);
}

static void free_item(void *data)
{
	struct item *item = data;

	g_free(item->bytes);
	g_free(item);
}

struct fixture *fixture_new(void)
{
	struct fixture *fixture = g_new(struct fixture, 1);

	fixture->items = g_tree_new_full(compare_keys, NULL, NULL, free_item);
	return fixture;
}

void fixture_free(struct fixture *fixture)
{
	g_tree_unref(fixture->items);
	g_free(fixture);
}

struct item *fixture_put(struct fixture *fixture, struct item_key key, const void *bytes,
			 size_t size)
{
	struct item *item = g_new(struct item, 1);

	key.path = g_intern_string(key.path);
	*item = (struct item){ .key = key, .size = size, .bytes = g_malloc(size + 1) };
	if (size)
		memcpy(item->bytes, bytes, size);
	item->bytes[size] = '\0';
	g_tree_replace(fixture->items, &item->key, item);
	return item;
}

static struct item *item_of(GTreeNode *node)
{
	return node ? g_tree_node_value(node) : NULL;
}

static struct item *last_up_to(const struct fixture *fixture, const struct item_key *key)
{
	GTreeNode *next = g_tree_upper_bound(fixture->items, key);

	return item_of(next ? g_tree_node_previous(next) : g_tree_node_last(fixture->items));
}

struct item *fixture_find(const struct fixture *fixture, struct item_key key)
{
	struct item *item = last_up_to(fixture, &key);

	if (item && !compare_places(&item->key, &key))
		return item;
	item = item_of(g_tree_upper_bound(fixture->items, &key));
	return item && !compare_places(&item->key, &key) ? item : NULL;
}

const struct item *fixture_find_part(const struct fixture *fixture, const char *path,
				     uint64_t offset)
{
	struct item_key key = { .kind = ITEM_ELF_PART, .path = path, .offset = offset };
	const struct item *item = last_up_to(fixture, &key);

	return item && !compare_paths(&item->key, &key) ? item : NULL;
}

GPtrArray *fixture_list(const struct fixture *fixture, enum item_kind kind)
{
	struct item_key first = { .kind = kind, .path = "" };
	GPtrArray *items = g_ptr_array_new();

	for (GTreeNode *node = g_tree_lower_bound(fixture->items, &first);
	     node && item_of(node)->key.kind == kind; node = g_tree_node_next(node))
		g_ptr_array_add(items, item_of(node));
	return items;
}

void fixture_put_setting(struct fixture *fixture, const char *name, const void *bytes, size_t size)
{
	fixture_put(fixture, (struct item_key){ .kind = ITEM_SETTING, .path = name }, bytes, size);
}

const struct item *fixture_setting(const struct fixture *fixture, const char *name)
{
	const struct item *item =
		fixture_find(fixture, (struct item_key){ .kind = ITEM_SETTING, .path = name });

	if (!item)
		g_error("the fixture has no setting '%s'", name);
	return item;
}

static bool take_item(struct fixture *fixture, struct byte_reader *reader)
{
	struct item_key key;

	key.kind = byte_reader_u32(reader);
	key.batch = byte_reader_u32(reader);
	key.offset = byte_reader_unsigned(reader, sizeof(uint64_t));

	uint64_t size = byte_reader_unsigned(reader, sizeof(uint64_t));

	key.path = byte_reader_string(reader);

	const void *bytes = byte_reader_take(reader, size);

	if (reader->failed || key.kind >= ITEM_KIND_COUNT)
		return false;
	fixture_put(fixture, key, bytes, size);
	return true;
}

struct fixture *fixture_load(const char *path, GError **error)
{
	g_autofree char *packed = NULL;
	size_t packed_size;

	if (!g_file_get_contents(path, &packed, &packed_size, error))
		return NULL;

	g_autoptr(GByteArray) bytes = g_byte_array_new();
	lzma_stream stream = { .next_in = (uint8_t *)packed, .avail_in = packed_size };
	lzma_ret result = lzma_stream_decoder(&stream, MAX_UNPACKED_SIZE, 0);

	while (result == LZMA_OK && bytes->len < MAX_UNPACKED_SIZE) {
		g_byte_array_set_size(bytes, (guint)(stream.total_out + MIB));
		stream.next_out = bytes->data + stream.total_out;
		stream.avail_out = MIB;
		result = lzma_code(&stream, LZMA_FINISH);
	}

	struct byte_reader reader = { .bytes = bytes->data, .size = stream.total_out };
	struct fixture *fixture = fixture_new();
	bool is_sound = result == LZMA_STREAM_END;

	lzma_end(&stream);
	while (is_sound && byte_reader_left(&reader))
		is_sound = take_item(fixture, &reader);
	if (is_sound)
		return fixture;
	fixture_free(fixture);
	fail(error, "%s is not a whole fixture", path);
	return NULL;
}

static gboolean append_item(void *key G_GNUC_UNUSED, void *value, void *bytes)
{
	const struct item *item = value;
	struct item_header header = { .kind = item->key.kind,
				      .batch = item->key.batch,
				      .offset = item->key.offset,
				      .size = item->size };

	g_byte_array_append(bytes, (const uint8_t *)&header, sizeof(header));
	g_byte_array_append(bytes, (const uint8_t *)item->key.path,
			    (guint)strlen(item->key.path) + 1);
	g_byte_array_append(bytes, item->bytes, (guint)item->size);
	return FALSE;
}

bool fixture_save(const struct fixture *fixture, const char *path, GError **error)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();

	g_tree_foreach(fixture->items, append_item, bytes);

	size_t room = lzma_stream_buffer_bound(bytes->len);
	g_autofree uint8_t *packed = g_malloc(room);
	size_t size = 0;

	if (lzma_easy_buffer_encode(LZMA_PRESET_DEFAULT, LZMA_CHECK_CRC32, NULL, bytes->data,
				    bytes->len, packed, &size, room) != LZMA_OK)
		return fail(error, "cannot compress %s", path);
	return g_file_set_contents(path, (char *)packed, (gssize)size, error);
}
