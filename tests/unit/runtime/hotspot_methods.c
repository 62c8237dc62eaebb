/* The limits on what is read of a Java method, over a made-up JVM that has only one. */
#include <unistd.h>

#include "tests/unit/unit.h"
#include "user/runtime/hotspot/hotspot.h"
#include "user/runtime/hotspot/methods.h"
#include "user/runtime/hotspot/pc_info.h"

#define AT(member) offsetof(struct memory, member)
#define FIELD(type, member)                                                                        \
	{                                                                                          \
		.exists = true, .width = sizeof(((struct type *)NULL)->member),                    \
		.offset = offsetof(struct type, member)                                            \
	}
#define SIZE(size)                                                                                 \
	{                                                                                          \
		.exists = true, .offset = (size)                                                   \
	}

#define MEMORY_SIZE (256 * MIB)
#define LINE_TABLE (AT(body) + sizeof(struct body))
#define SEGMENT_MAP (1 * MIB)
#define PC_TABLE (2 * MIB)
#define CODE_HEAP (32 * MIB)
#define BLOB (CODE_HEAP + sizeof(uint64_t))
#define CODE (BLOB + KIB)
#define PC_OFFSET 16
#define SCOPE_SIZE 4

/* An entry in a line table: one bytecode and one line further. */
#define NEXT_LINE (1 << 3 | 1)

struct symbol {
	uint16_t length;
	char text[2 * KIB];
};

struct pool {
	uint64_t class;
	uint32_t length, version;
	uint64_t symbols[2];
};

struct body {
	uint64_t pool, name, words, flags;
};

struct nmethod {
	uint64_t name, size, code, method, pc_table, pc_table_end, scopes, metadata;
	uint64_t compile_id, frame_words;
};

struct pc_entry {
	uint64_t offset, scope;
};

/* It lies at address 0. A class, a method and the metadata are each a single pointer. */
struct memory {
	char blob_name[8];
	struct symbol class_name;
	struct symbol method_name;
	uint64_t class;
	struct pool pool;
	uint64_t method;
	uint64_t metadata;
	uint64_t redefinitions;
	uint64_t marking_epoch;
	uint8_t scopes[66][SCOPE_SIZE];
	struct body body;
};

static const struct hotspot_layout layout = {
	.block_size = SIZE(sizeof(uint64_t)),
	.block_is_used = { .exists = true, .width = 1 },
	.blob_name = FIELD(nmethod, name),
	.blob_size = FIELD(nmethod, size),
	.frame_words = FIELD(nmethod, frame_words),
	.code_begin = FIELD(nmethod, code),
	.compile_id = FIELD(nmethod, compile_id),
	.method = FIELD(nmethod, method),
	.pc_table = FIELD(nmethod, pc_table),
	.pc_table_end = FIELD(nmethod, pc_table_end),
	.scopes = FIELD(nmethod, scopes),
	.metadata = FIELD(nmethod, metadata),
	.pc_entry_size = SIZE(sizeof(struct pc_entry)),
	.pc_entry_offset = FIELD(pc_entry, offset),
	.pc_entry_scope = FIELD(pc_entry, scope),
	.method_body = { .exists = true, .width = sizeof(uint64_t) },
	.body_size = SIZE(sizeof(struct body)),
	.body_pool = FIELD(body, pool),
	.body_name = FIELD(body, name),
	.body_words = FIELD(body, words),
	.body_flags = FIELD(body, flags),
	.has_biased_numbers.exists = true,
	.pool_size = SIZE(offsetof(struct pool, symbols)),
	.pool_length = FIELD(pool, length),
	.pool_class = FIELD(pool, class),
	.class_name = { .exists = true, .width = sizeof(uint64_t) },
	.symbol_length = FIELD(symbol, length),
	.symbol_text.offset = offsetof(struct symbol, text),
};

/* The class is "ccc..." and the method "mmm...". Scope n is the method, n deep in itself. */
static struct jvm *open_jvm(uint16_t name_length)
{
	struct process *process = process_new(0, NULL);
	struct jvm *jvm =
		jvm_new(process, &(struct vm_exports){ .redefinition_counter = AT(redefinitions) });
	struct memory memory = {
		.blob_name = "nmethod",
		.class_name.length = name_length,
		.method_name.length = name_length,
		.class = AT(class_name),
		.pool = { .class = AT(class), .symbols = { 0, AT(method_name) } },
		.method = AT(body),
		.metadata = AT(method),
		.body = { AT(pool), 1, 128 * KIB / WORD_SIZE, 1 },
	};

	memset(memory.class_name.text, 'c', name_length);
	memset(memory.method_name.text, 'm', name_length);
	for (size_t i = 1; i < G_N_ELEMENTS(memory.scopes); i++) {
		size_t caller = (i - 1) * SCOPE_SIZE;
		/* Each byte is 1 too high, and one from 192 on has another after it. */
		uint8_t in_one_byte[SCOPE_SIZE] = { (uint8_t)(caller + 1), 2, 2 };
		uint8_t in_two_bytes[SCOPE_SIZE] = { (uint8_t)(193 + caller % 64),
						     (uint8_t)(caller / 64 - 2), 2, 2 };

		memcpy(memory.scopes[i], caller < 192 ? in_one_byte : in_two_bytes, SCOPE_SIZE);
	}
	process->memory_fd = memory_file(&memory, sizeof(memory));
	ck_assert_int_eq(ftruncate(process->memory_fd, MEMORY_SIZE), 0);
	jvm->layout = layout;
	jvm->heaps[jvm->heap_count++] =
		(struct code_heap){ CODE_HEAP, MEMORY_SIZE, SEGMENT_MAP, 16 };
	return jvm;
}

static void close_jvm(struct jvm *jvm)
{
	process_unref(jvm->process);
	jvm_free(jvm);
}

static const struct method *the_method(struct jvm *jvm)
{
	struct method *method;

	ck_assert_int_eq(method_find(jvm, AT(method), &method), METHOD_FOUND);
	return method;
}

TEST_ROUNDS(a_long_name_is_cut, 2)
{
	struct jvm *jvm = open_jvm((uint16_t)(1024 + round));
	g_autofree char *class = repeated("c", 1024);
	g_autofree char *method = repeated("m", 1024);
	g_autofree char *whole = g_strconcat(class, ".", method, NULL);

	ck_assert_str_eq(the_method(jvm)->name, whole);
	close_jvm(jvm);
}

/* In round 1 the limit falls within an entry of three bytes. */
TEST_ROUNDS(a_long_line_table_is_cut, 2)
{
	static const uint8_t long_entry[] = { 0xff, 3, 3 };
	g_autofree char *table = g_strnfill(100 * KIB, NEXT_LINE);
	size_t whole_entries = round ? 64 * KIB - 2 : 64 * KIB;
	struct jvm *jvm = open_jvm(1);

	memcpy(table + whole_entries, long_entry, sizeof(long_entry));
	overwrite(jvm->process->memory_fd, LINE_TABLE, table, 100 * KIB);
	ck_assert_uint_eq(method_at(the_method(jvm), 100 * KIB).line, whole_entries);
	close_jvm(jvm);
}

static enum method_match match_at(struct jvm *jvm, uint64_t time)
{
	struct method *method;

	jvm_begin_sample(jvm, &(struct snapshot){ .moment.time = time });
	return method_find(jvm, AT(method), &method);
}

/* In round 1 the class is its own: another method may have been at the address in between. */
TEST_ROUNDS(a_name_outlasts_only_the_redefinition_of_other_classes, 2)
{
	struct jvm *jvm = open_jvm(1);
	uint32_t version = 2 * (uint32_t)round;
	uint64_t count = 2;

	jvm->unload_counter = AT(pool.length);
	ck_assert_int_eq(match_at(jvm, clock_now(CLOCK_MONOTONIC)), METHOD_FOUND);

	uint64_t between = clock_now(CLOCK_MONOTONIC);

	overwrite(jvm->process->memory_fd, AT(redefinitions), &count, sizeof(count));
	overwrite(jvm->process->memory_fd, AT(pool.version), &version, sizeof(version));
	ck_assert_int_eq(match_at(jvm, between), round ? METHOD_AMBIGUOUS : METHOD_FOUND);
	ck_assert_int_eq(match_at(jvm, clock_now(CLOCK_MONOTONIC)), METHOD_FOUND);
	close_jvm(jvm);
}

/* Its only safepoint is the last entry of the table. */
static void compile(struct jvm *jvm, uint64_t id, uint64_t code_size, uint64_t pc_table_size,
		    size_t depth)
{
	const struct nmethod nmethod = {
		.name = AT(blob_name),
		.size = code_size,
		.code = CODE,
		.method = AT(method),
		.pc_table = PC_TABLE,
		.pc_table_end = PC_TABLE + pc_table_size,
		.scopes = AT(scopes),
		.metadata = AT(metadata),
		.compile_id = id,
		.frame_words = 2,
	};
	const struct pc_entry entry = { PC_OFFSET, depth * SCOPE_SIZE };
	const bool is_used = true;
	int memory = jvm->process->memory_fd;

	overwrite(memory, CODE_HEAP, &is_used, sizeof(is_used));
	overwrite(memory, BLOB, &nmethod, sizeof(nmethod));
	overwrite(memory, nmethod.pc_table_end - sizeof(entry), &entry, sizeof(entry));
}

/* How many functions a pc in such code is named with. */
static size_t named_depth(uint64_t code_size, uint64_t pc_table_size, size_t depth)
{
	struct jvm *jvm = open_jvm(1);

	compile(jvm, 1, code_size, pc_table_size, depth);

	struct blob *blob = blob_find(jvm, CODE + PC_OFFSET);
	const struct inline_chain *site =
		blob ? pc_info_name(jvm, blob, CODE + PC_OFFSET, PC_RETURN_ADDRESS) : NULL;
	size_t named = site ? site->depth : 0;

	close_jvm(jvm);
	return named;
}

TEST(huge_code_has_no_name)
{
	ck_assert_uint_eq(named_depth(64 * MIB, KIB, 3), 3);
	ck_assert_uint_eq(named_depth(64 * MIB + 1, KIB, 3), 0);
}

TEST(code_with_a_huge_table_of_pcs_has_no_name)
{
	ck_assert_uint_eq(named_depth(MIB, 16 * MIB, 3), 3);
	ck_assert_uint_eq(named_depth(MIB, 16 * MIB + sizeof(struct pc_entry), 3), 0);
}

TEST(inlining_that_is_too_deep_has_no_name)
{
	ck_assert_uint_eq(named_depth(MIB, KIB, 64), 64);
	ck_assert_uint_eq(named_depth(MIB, KIB, 65), 0);
}

/* Steps from a caller that has called itself, and returns how many functions it is named with. */
static size_t sampled_depth(struct jvm *jvm)
{
	const uint64_t stack[] = { 0, CODE + PC_OFFSET };
	struct snapshot snapshot = {
		.moment.time = clock_now(CLOCK_MONOTONIC),
		.registers = { [CPU_PC] = CODE + PC_OFFSET, [CPU_SP] = GIB },
		.stack = { { .address = GIB,
			     .size = sizeof(stack),
			     .bytes = (const uint8_t *)stack } },
	};
	struct cursor cursor = cursor_start(jvm->process, &snapshot);
	struct mapping code_cache = { .backing = BACKING_JIT };
	struct frame frame = { .address = CODE, .mapping = &code_cache };
	struct unwinder *unwinder = unwinder_new();
	enum step step;

	cursor.was_interrupted = false;
	jvm_begin_sample(jvm, &snapshot);
	ck_assert(jvm_step(jvm, unwinder, &cursor, &frame, &step));
	ck_assert_int_eq(step, STEP_CALLER);
	unwinder_free(unwinder);
	return frame.site ? frame.site->depth : 0;
}

static struct jvm *open_jvm_with_known_frame(uint64_t counter, uint64_t epoch)
{
	struct jvm *jvm = open_jvm(1);

	jvm->unload_counter = AT(pool.length);
	jvm->marking.counter = counter;
	overwrite(jvm->process->memory_fd, AT(marking_epoch), &epoch, sizeof(epoch));
	compile(jvm, 1, MIB, KIB, 3);
	for (int i = 0; i < 3; i++)
		ck_assert_uint_eq(sampled_depth(jvm), 3);
	return jvm;
}

TEST_ROUNDS(code_in_the_place_of_a_known_frame_never_gets_its_name, 4)
{
	static const struct {
		uint64_t counter, before, after;
	} markings[] = {
		{ 0, 2, 2 },		     /* The epoch cannot be had. */
		{ AT(marking_epoch), 2, 3 }, /* A cycle has begun, */
		{ AT(marking_epoch), 2, 4 }, /* has come and gone, */
		{ AT(marking_epoch), 3, 3 }, /* or was under way all the time. */
	};
	struct jvm *jvm =
		open_jvm_with_known_frame(markings[round].counter, markings[round].before);

	overwrite(jvm->process->memory_fd, AT(marking_epoch), &markings[round].after,
		  sizeof(uint64_t));
	compile(jvm, 2, MIB, KIB, 5);
	/* The two look alike, so the sample that finds the new one could be of either. */
	ck_assert_uint_eq(sampled_depth(jvm), 0);
	ck_assert_uint_eq(sampled_depth(jvm), 5);
	close_jvm(jvm);
}

TEST(between_markings_a_known_frame_is_not_read_again)
{
	struct jvm *jvm = open_jvm_with_known_frame(AT(marking_epoch), 2);

	process_limit_reads(jvm->process);
	ck_assert_uint_eq(sampled_depth(jvm), 3);
	/* These are of the marking epoch and the count of redefinitions. */
	ck_assert_uint_eq(jvm->process->read_count, 2);
	close_jvm(jvm);
}

TEST(a_known_frame_has_no_name_if_its_class_was_redefined_before_it_was_read)
{
	struct jvm *jvm = open_jvm_with_known_frame(AT(marking_epoch), 2);
	uint32_t version = 2;
	uint64_t count = 1;

	overwrite(jvm->process->memory_fd, AT(redefinitions), &count, sizeof(count));
	overwrite(jvm->process->memory_fd, AT(pool.version), &version, sizeof(version));
	ck_assert_uint_eq(sampled_depth(jvm), 0);
	close_jvm(jvm);
}
