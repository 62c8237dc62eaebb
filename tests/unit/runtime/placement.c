/* Where an interpreter's frames go in a native stack. */
#include "user/runtime/interpreter/placement.h"
#include "tests/unit/unit.h"
#include "user/runtime/interpreter/functions.h"

#define FRAME_SIZE 100

static const char *const letters[] = { "a", "b", "c", "d" };

static bool is_loop(void *context G_GNUC_UNUSED, const struct frame *frame)
{
	return frame->address == 'L';
}

static bool may_be_root(const struct frame *frame)
{
	return frame->address == 'G';
}

/*
 * Both stacks have a letter for each frame, from the leaf. L is the loop. A group ends at | or at
 * the index of the native frame that holds it, and a chain that ends in ~ was cut.
 */
static const char *place(const char *native, const char *interpreted, enum cause truncation)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
	g_auto(interpreted_stack_t) stack = interpreted_stack_new("cpython");
	g_autoptr(GString) result = g_string_new(NULL);

	stack.is_loop = is_loop;
	stack.loop_name = "idle";
	for (uint64_t i = 0; native[i]; i++) {
		struct frame frame = { .source = FRAME_NATIVE,
				       .address = (uint64_t)native[i],
				       .sp = (i + 1) * FRAME_SIZE };

		g_array_append_val(frames, frame);
	}
	for (const char *at = interpreted; *at; at++) {
		if (g_ascii_islower(*at))
			interpreted_stack_add(&stack,
					      marker_site(tier_unknown(), letters[*at - 'a']));
		else if (*at == '~')
			stack.is_cut = true;
		else
			interpreted_stack_end_group(
				&stack,
				*at == '|' ? 0 : (uint64_t)(*at - '0' + 1) * FRAME_SIZE + 1);
	}
	if (interpreted_stack_cut_at_root(&stack, frames, may_be_root))
		truncation = CAUSE_NONE;
	truncation = interpreted_stack_place(&stack, &(struct snapshot){ 0 }, frames, truncation);
	for (guint i = 0; i < frames->len; i++) {
		const struct frame *frame = &g_array_index(frames, struct frame, i);

		if (frame->site)
			g_string_append_c(result, *frame->site->functions[0].name);
		else
			g_string_append_c(result,
					  frame->source == FRAME_GAP ? '?' : (char)frame->address);
	}
	return kept(g_string_append(result, truncation ? "~" : "")->str);
}

TEST(a_group_takes_the_place_of_the_frame_that_holds_its_address)
{
	ck_assert_str_eq(place("XLYLZ", "ab1c3", CAUSE_NONE), "XabYcZ");
	ck_assert_str_eq(place("XWYLZ", "ab1c3", CAUSE_NONE), "XabYcZ");
}

TEST(groups_without_addresses_go_to_the_loops_in_order)
{
	ck_assert_str_eq(place("XLYLZ", "ab|c|", CAUSE_NONE), "XabYcZ");
}

TEST(a_loop_that_has_no_frame_yet_is_idle)
{
	ck_assert_str_eq(place("LYLZ", "c|", CAUSE_NONE), "iYcZ");
	ck_assert_str_eq(place("LYLZ", "c2", CAUSE_NONE), "iYcZ");
}

TEST(a_frame_that_has_no_loop_yet_is_left_out)
{
	ck_assert_str_eq(place("YLZ", "a|c|", CAUSE_NONE), "YcZ");
}

TEST(loops_stay_as_they_are_if_nothing_was_read)
{
	ck_assert_str_eq(place("XLZ", "", CAUSE_NONE), "XLZ");
}

TEST(interpreted_callers_outlast_a_truncated_native_stack)
{
	ck_assert_str_eq(place("XLY", "a1bc5d7", TRUNCATED_TOO_DEEP), "XaY?bcd~");
}

TEST(a_coroutine_has_none_of_the_frames_that_lie_beyond_its_root)
{
	ck_assert_str_eq(place("LYLGZLW", "a|b|", CAUSE_NONE), "aYbG");
	ck_assert_str_eq(place("LYLGZLW", "a0b2", TRUNCATED_NO_UNWIND_INFO), "aYbG");
	ck_assert_str_eq(place("XGZLW", "", CAUSE_NONE), "XG");
}

TEST(a_frame_that_has_interpreted_callers_is_no_root)
{
	ck_assert_str_eq(place("GLGLZ", "a|b|", CAUSE_NONE), "GaGbZ");
	ck_assert_str_eq(place("GLGLZ", "a1b3", CAUSE_NONE), "GaGbZ");
	ck_assert_str_eq(place("LGLZ", "a|~", CAUSE_NONE), "a~");
}

TEST(a_cut_chain_truncates_the_stack)
{
	ck_assert_str_eq(place("XLYLZ", "ab~", CAUSE_NONE), "Xab~");
}
