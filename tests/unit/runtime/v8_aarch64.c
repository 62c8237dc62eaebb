/* What is read off V8's arm64 code, at each of its instructions. */
#include "tests/unit/unit.h"
#include "user/runtime/v8/processor.h"
#include "user/runtime/v8/shapes.h"

#define CODE 0x10000
#define STACK 0x7000
#define MARGIN 16

enum state {
	UNBUILT,
	FILLING,
	BUILT,
};

TEST(a_frame_is_built_only_between_the_prologue_and_the_epilogue)
{
	static const struct {
		uint32_t word;
		enum state state;
	} lines[] = {
		{ 0xa9bf7bfd, UNBUILT }, /* stp x29, x30, [sp, #-16]! */
		{ 0x910003fd, UNBUILT }, /* mov x29, sp */
		{ 0xa9be03ff, BUILT },	 /* stp xzr, x0, [sp, #-32]! */
		{ 0xa9016fe1, FILLING }, /* stp x1, x27, [sp, #16] */
		{ 0x71000442, BUILT },	 /* subs w2, w2, #1 */
		{ 0x54ffffe1, BUILT },	 /* b.ne #-4 */
		{ 0x910003bf, BUILT },	 /* mov sp, x29 */
		{ 0xa8c17bfd, BUILT },	 /* ldp x29, x30, [sp], #16 */
		{ 0x8b236fff, UNBUILT }, /* add sp, sp, x3, lsl #3 */
		{ 0xd65f03c0, UNBUILT }, /* ret */
	};
	uint32_t words[G_N_ELEMENTS(lines) + MARGIN] = { 0 };
	struct snapshot snapshot = {
		.registers[CPU_SP] = STACK,
		.code = { .address = CODE, .size = sizeof(words), .bytes = (uint8_t *)words },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
		words[i] = lines[i].word;
	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
		snapshot.registers[CPU_PC] = CODE + i * sizeof(*words);

		struct cursor cursor = cursor_start(NULL, &snapshot);
		bool is_filling = v8_is_filling_frame(&cursor, STACK + 4 * WORD_SIZE);

		require(v8_has_built_frame(&cursor) == (lines[i].state != UNBUILT) &&
				is_filling == (lines[i].state == FILLING),
			"line %zu", i);
	}
}

TEST(a_shape_has_its_distance_from_its_end_and_a_pool_is_one_shape)
{
	static const struct {
		uint32_t word;
		struct shape shape;
	} lines[] = {
		{ 0x17fffffe, { SHAPE_JUMP, 4, -12 } },	  /* b #-8 */
		{ 0x54000206, { SHAPE_BRANCH, 4, 60 } },  /* b.vs #64 */
		{ 0x3707ff01, { SHAPE_BRANCH, 4, -36 } }, /* tbnz w1, #0, #-32 */
		{ 0x94000010, { SHAPE_PLAIN, 4, 0 } },	  /* bl #64 */
		{ 0xd4200000, { SHAPE_TRAP, 4, 0 } },	  /* brk #0 */
		{ 0x5800007f, { SHAPE_PLAIN, 16, 0 } },	  /* ldr xzr, #12 */
	};

	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
		const uint32_t words[4] = { lines[i].word };
		struct shape shape;

		ck_assert(shape_decode((const uint8_t *)words, sizeof(words), &shape));
		ck_assert_int_eq(shape.kind, lines[i].shape.kind);
		ck_assert_int_eq(shape.distance, lines[i].shape.distance);
		ck_assert_uint_eq(shape.length, lines[i].shape.length);
		ck_assert(!shape_decode((const uint8_t *)words, shape.length - 1, &shape));
	}
}
