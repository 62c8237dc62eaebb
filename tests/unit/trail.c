/* Stacks of frame pointers, unwound with what the last sample has left and without. */
#include "bpf/probes.h"
#include "tests/unit/unit.h"
#include "user/unwind/unwinder.h"

#define CODE_START 0x10000
#define CODE_SIZE 0x1000
#define STACK_START 0x7ff000000000
#define DEPTH 12
#define NAMED_SHIFT 32

struct thread {
	struct process *process;
	struct unwinder *unwinder;
	struct trail *trail;
	GArray *last; /* its names, from the root */
	enum frame_source source;
	bool is_probed;
	struct {
		uint64_t caller;
		uint64_t return_address;
	} frames[DEPTH];
	struct probed_frame probed[DEPTH];
	struct snapshot snapshot;
};

static uint64_t address_of_frame(size_t number)
{
	return STACK_START + number * 2 * WORD_SIZE;
}

/* A frame's name is its pc, its mapping's inode and what was probed. It goes in file_address. */
static bool step_frame(void *context, struct unwinder *unwinder G_GNUC_UNUSED,
		       struct cursor *cursor, struct frame *frame, enum step *step)
{
	const struct thread *thread = context;
	size_t number = (cursor->registers[CPU_FP] - STACK_START) / sizeof(*thread->frames);

	frame->source = thread->source;
	frame->may_change = false;
	frame->was_probed = thread->is_probed;
	frame->file_address = (thread->probed[number].literal_id + frame->mapping->inode)
				      << NAMED_SHIFT |
			      cursor_pc(cursor);
	if (number == DEPTH - 1)
		*step = STEP_ROOT;
	else
		*step = cursor_follow_frame_pointer(cursor) ? STEP_CALLER : STEP_FAILED;
	return true;
}

static void map_code(struct thread *thread, uint64_t inode)
{
	add_mapping(thread->process, (struct mapping){ .start = CODE_START,
						       .end = CODE_START + CODE_SIZE,
						       .inode = inode,
						       .created_at = thread->snapshot.moment.time,
						       .path = "",
						       .backing = BACKING_JIT });
}

static void stop_in_frame(struct thread *thread, size_t number)
{
	thread->snapshot.registers[CPU_SP] = thread->snapshot.registers[CPU_FP] =
		address_of_frame(number);
	thread->snapshot.probed_frames = &thread->probed[number];
	thread->snapshot.probed_frame_count = DEPTH - number;
}

static struct thread *thread_new(enum frame_source source, bool is_probed)
{
	struct thread *thread = g_new(struct thread, 1);

	*thread = (struct thread){
		process_new(0, NULL),
		unwinder_new(),
		trail_new(),
		g_array_new(FALSE, FALSE, sizeof(uint64_t)),
		source,
		is_probed,
		.snapshot = { .moment.time = SECOND,
			      .registers[CPU_PC] = CODE_START,
			      .stack[0] = { STACK_START, sizeof(thread->frames),
					    (const uint8_t *)thread->frames, NULL } },
	};
	for (size_t i = 0; i < DEPTH; i++) {
		thread->frames[i].caller = address_of_frame(i + 1);
		thread->frames[i].return_address = CODE_START + 1 + i;
		thread->probed[i].address = address_of_frame(i);
	}
	map_code(thread, 1);
	stop_in_frame(thread, 0);
	return thread;
}

static void thread_free(struct thread *thread)
{
	process_unref(thread->process);
	unwinder_free(thread->unwinder);
	trail_free(thread->trail);
	g_array_unref(thread->last);
	g_free(thread);
}

static bool unwind_into(GArray *names, struct thread *thread, struct trail *trail)
{
	const GArray *frames = thread->unwinder->frames;
	bool is_whole = unwinder_run(thread->unwinder, thread->process, &thread->snapshot,
				     (struct stepper){ step_frame, thread }, trail);

	g_array_set_size(names, (guint)thread->unwinder->shared_frames);
	for (guint i = frames->len; i-- > 0;)
		g_array_append_val(names, g_array_index(frames, struct frame, i).file_address);
	return is_whole;
}

/* Returns how many frames were shared. */
static size_t sample(struct thread *thread)
{
	g_autoptr(GArray) right = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	bool is_whole = unwind_into(right, thread, NULL);

	require(unwind_into(thread->last, thread, thread->trail) == is_whole,
		"wrong about the root");
	require(thread->last->len == right->len &&
			!memcmp(thread->last->data, right->data, right->len * sizeof(uint64_t)),
		"the stack differs, with %zu frames shared", thread->unwinder->shared_frames);
	thread->snapshot.moment.time += MILLISECOND;
	return thread->unwinder->shared_frames;
}

TEST(only_the_frames_outside_a_change_are_shared)
{
	struct thread *thread = thread_new(FRAME_RUNTIME, true);

	ck_assert_uint_eq(sample(thread), 0);
	ck_assert_uint_eq(sample(thread), DEPTH - 1);
	thread->frames[7].return_address += 0x100;
	ck_assert_uint_eq(sample(thread), DEPTH - 9);
	thread->probed[4].literal_id++;
	ck_assert_uint_eq(sample(thread), DEPTH - 5);
	map_code(thread, 2);
	ck_assert_uint_eq(sample(thread), 0);
	thread->snapshot.moment.table_size++;
	ck_assert_uint_eq(sample(thread), 0);
	thread->snapshot.tid++;
	ck_assert_uint_eq(sample(thread), 0);
	thread->snapshot.moment.time += SECOND;
	ck_assert_uint_eq(sample(thread), 0);
	ck_assert_uint_eq(sample(thread), DEPTH - 1);
	thread_free(thread);
}

TEST_ROUNDS(frames_whose_names_may_not_last_are_never_shared, 3)
{
	static const enum frame_source sources[] = { FRAME_RUNTIME, FRAME_UNNAMED,
						     FRAME_AMBIGUOUS };
	struct thread *thread = thread_new(sources[round], false);

	sample(thread);
	ck_assert_uint_eq(sample(thread), 0);
	thread_free(thread);
}

TEST(a_sample_from_before_a_mapping_does_not_get_its_frames)
{
	struct thread *thread = thread_new(FRAME_TABLE, false);

	thread->snapshot.moment.time += SECOND;
	map_code(thread, 2);
	sample(thread);
	ck_assert_uint_eq(g_array_index(thread->last, uint64_t, 0) >> NAMED_SHIFT, 2);
	thread->snapshot.moment.time -= 2 * MILLISECOND;
	sample(thread);
	ck_assert_uint_eq(g_array_index(thread->last, uint64_t, 0) >> NAMED_SHIFT, 1);
	thread_free(thread);
}

TEST(a_stack_that_keeps_changing_comes_out_as_without_a_trail)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct thread *thread = thread_new(FRAME_TABLE, false);
	size_t shared = 0;

	for (int i = 0; i < 20000; i++) {
		size_t number = random_below(random, DEPTH - 1);

		switch (random_below(random, 5)) {
		case 0:
			stop_in_frame(thread, number);
			break;
		case 1: /* one in sixteen leads nowhere */
			thread->frames[number].return_address =
				CODE_START + random_below(random, 16);
			break;
		case 2:
			thread->frames[number].caller = address_of_frame(
				MIN(number + 1 + random_below(random, 2), DEPTH - 1));
			break;
		case 3:
			thread->probed[number].literal_id = random_below(random, 2);
			break;
		default:
			break;
		}
		shared += sample(thread);
	}
	ck_assert_uint_gt(shared, 20000);
	thread_free(thread);
}
