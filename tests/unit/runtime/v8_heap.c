/* The limits on what is read from V8's heap, over made-up objects. */
#include <unistd.h>

#include "tests/unit/unit.h"
#include "user/runtime/v8/code.h"

#define MEMORY_SIZE (256 * MIB)
#define CODE_ALIGNMENT UINT64_C(64)
#define MAPS 0x1000
#define OBJECT 0x100001
#define SMALL(value) ((uint64_t)(value) << 32)

enum type {
	ONE_BYTE_STRING = 8,
	THIN_STRING = 13,
	OTHER = 200,
};

static const struct v8_layout layout = { .probe.map_type = 8,
					 .code_type = OTHER,
					 .code_header_size = CODE_ALIGNMENT,
					 .code_is_inline = true,
					 .code_size = 12 };

static struct v8_heap heap_with(enum type type, uint64_t length, uint64_t third_word)
{
	struct process *process = process_new(0, NULL);
	const uint64_t words[] = { MAPS + 1, SMALL(length), third_word };

	process->memory_fd = text_file("");
	ck_assert_int_eq(ftruncate(process->memory_fd, MEMORY_SIZE), 0);
	overwrite(process->memory_fd, MAPS + layout.probe.map_type, &type, sizeof(type));
	overwrite(process->memory_fd, OBJECT - 1, words, sizeof(words));
	return (struct v8_heap){ .process = process, .layout = &layout };
}

TEST(a_long_name_is_cut)
{
	g_autofree char *text = repeated("n", 2000);
	struct v8_heap heap = heap_with(ONE_BYTE_STRING, strlen(text), 0);

	overwrite(heap.process->memory_fd, OBJECT - 1 + 2 * TAGGED_WORD, text, strlen(text));

	g_autofree char *name = heap_name(&heap, OBJECT);

	ck_assert_uint_eq(strlen(name), 1024);
	process_unref(heap.process);
}

static void count_characters(const gunichar2 *characters G_GNUC_UNUSED, size_t count, void *total)
{
	*(size_t *)total += count;
}

TEST(a_long_source_is_cut)
{
	struct v8_heap heap = heap_with(ONE_BYTE_STRING, UINT32_MAX, 0);
	size_t total = 0;

	ck_assert(heap_visit_string(&heap, OBJECT, MAX_STRING_LENGTH, count_characters, &total));
	ck_assert_uint_eq(total, 128 * MIB);
	process_unref(heap.process);
}

TEST(a_circle_in_every_frame_costs_only_the_samples_reads)
{
	struct v8_heap heap = heap_with(THIN_STRING, 1, OBJECT);

	process_limit_reads(heap.process);
	ck_assert_ptr_null(heap_name(&heap, OBJECT));
	ck_assert_uint_eq(heap_type(&heap, OBJECT), THIN_STRING);
	for (int frame = 0; frame < 4096; frame++)
		require(!heap_name(&heap, OBJECT), "a circle has a name");
	ck_assert_uint_eq(heap_type(&heap, OBJECT), NO_TYPE);
	process_limit_reads(heap.process);
	ck_assert_uint_eq(heap_type(&heap, OBJECT), THIN_STRING);
	process_unref(heap.process);
}

TEST_ROUNDS(a_huge_byte_array_is_not_read, 2)
{
	struct v8_heap heap = heap_with(OTHER, 4 * MIB + (size_t)round, 0);
	g_autoptr(GBytes) bytes = heap_bytes(&heap, OBJECT);

	ck_assert_int_eq(!bytes, round);
	process_unref(heap.process);
}

TEST(the_start_of_huge_code_is_not_found)
{
	struct v8_heap heap = heap_with(OTHER, 2 * MIB, 0);
	struct mapping mapping = { .end = MEMORY_SIZE };
	uint64_t start = OBJECT - 1 + CODE_ALIGNMENT;
	struct v8_code code;

	ck_assert(code_holding(&heap, &mapping, start + MIB - 1, &code));
	ck_assert(!code_holding(&heap, &mapping, start + MIB, &code));
	process_unref(heap.process);
}
