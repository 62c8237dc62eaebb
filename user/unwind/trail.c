#include "user/unwind/trail.h"

#include "bpf/probes.h"

/* So that a step that went badly once is not repeated for long. */
#define MAX_AGE (250 * MILLISECOND)
#define MAX_READS (8 * (size_t)MAX_STACK_DEPTH)
#define OTHER_REGISTERS (CALLEE_SAVED_REGISTERS | REGISTER_BIT(CPU_PC))

/* A caller's cursor. */
struct place {
	uint64_t sp;
	uint64_t known_registers;
	uint64_t others[__builtin_popcount(OTHER_REGISTERS)];
};

struct trail_step {
	struct place place;
	uint32_t read_count;
	bool is_shown;
};

/* Most of it is never touched. It is no GArray because every frame goes through it. */
struct path {
	size_t step_count;
	size_t read_count;
	size_t shown_count;
	struct trail_step steps[MAX_STACK_DEPTH];
	struct stack_read reads[MAX_READS];
};

/* All else that the steps depend on. */
struct setting {
	uint64_t version;
	uint64_t table_size;
	uint64_t stack_top;
	uint64_t tid;
	uint64_t probed_word;
};

struct trail {
	struct setting setting;
	uint64_t started_at;
	GArray *probed_frames;
	size_t depth;	   /* of the sample, so far */
	bool is_at_caller; /* the step that is being taken starts from one */
	bool has_joined;
	struct read_log log;
	struct path *known; /* from the root */
	struct path *fresh; /* toward the root, from the last step that cannot be repeated */
};

static void empty(struct path *path)
{
	path->step_count = path->read_count = path->shown_count = 0;
}

struct trail *trail_new(void)
{
	struct trail *trail = g_new0(struct trail, 1);

	trail->probed_frames = g_array_new(FALSE, FALSE, sizeof(struct probed_frame));
	trail->known = g_new(struct path, 1);
	trail->fresh = g_new(struct path, 1);
	empty(trail->known);
	return trail;
}

void trail_free(struct trail *trail)
{
	g_array_unref(trail->probed_frames);
	g_free(trail->known);
	g_free(trail->fresh);
	g_free(trail);
}

void trail_forget(struct trail *trail)
{
	empty(trail->known);
}

static void count_in(struct path *path, const struct trail_step *step)
{
	path->step_count++;
	path->read_count += step->read_count;
	path->shown_count += step->is_shown;
}

static const struct trail_step *last_step(const struct path *path)
{
	return &path->steps[path->step_count - 1];
}

static void drop_last_step(struct path *path)
{
	path->read_count -= last_step(path)->read_count;
	path->shown_count -= last_step(path)->is_shown;
	path->step_count--;
}

/* From the address that it returns upward, BPF has noted the same as in the last sample. */
static uint64_t take_probed_frames(struct trail *trail, const struct snapshot *snapshot)
{
	const struct probed_frame *before = (const void *)trail->probed_frames->data;
	const struct probed_frame *now = snapshot->probed_frames;
	size_t left_before = trail->probed_frames->len;
	size_t left_now = snapshot->probed_frame_count;

	while (left_before && left_now &&
	       !memcmp(&before[left_before - 1], &now[left_now - 1], sizeof(*now))) {
		left_before--;
		left_now--;
	}

	uint64_t floor = MAX(left_before ? before[left_before - 1].address + 1 : 0,
			     left_now ? now[left_now - 1].address + 1 : 0);

	g_array_set_size(trail->probed_frames, 0);
	g_array_append_vals(trail->probed_frames, now, (guint)snapshot->probed_frame_count);
	return floor;
}

static bool reads_the_same(const struct cursor *cursor, const struct stack_read *reads,
			   size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t word;

		if (!cursor_read(cursor, reads[i].address, &word) || word != reads[i].word)
			return false;
	}
	return true;
}

void trail_begin(struct trail *trail, struct cursor *cursor, uint64_t version)
{
	const struct snapshot *snapshot = cursor->snapshot;
	struct setting setting = { version, snapshot->moment.table_size, snapshot->stack_top,
				   snapshot->tid,
				   snapshot->has_probed_word ? snapshot->probed_word : UINT64_MAX };
	uint64_t floor = take_probed_frames(trail, snapshot);
	struct path *known = trail->known;
	size_t count = known->step_count;

	if (!version || memcmp(&setting, &trail->setting, sizeof(setting)) != 0 ||
	    snapshot->moment.time - trail->started_at > MAX_AGE) {
		trail->setting = setting;
		trail->started_at = snapshot->moment.time;
		count = 0;
	}
	empty(known);
	for (const struct trail_step *step = known->steps;
	     known->step_count < count && step->place.sp >= floor &&
	     reads_the_same(cursor, &known->reads[known->read_count], step->read_count);
	     step++)
		count_in(known, step);
	empty(trail->fresh);
	trail->depth = 0;
	trail->has_joined = false;
	cursor->log = &trail->log;
}

static struct place place_of(const struct cursor *cursor)
{
	struct place place = { cursor_sp(cursor), cursor->known_registers, { 0 } };
	uint64_t *other = place.others;

	for (uint32_t left = cursor->known_registers & OTHER_REGISTERS; left; left &= left - 1)
		*other++ = cursor->registers[__builtin_ctz(left)];
	return place;
}

bool trail_join(struct trail *trail, const struct cursor *cursor)
{
	struct path *known = trail->known;
	struct path *fresh = trail->fresh;
	struct place *place = &fresh->steps[fresh->step_count].place;

	trail->log = (struct read_log){ &fresh->reads[fresh->read_count], &fresh->reads[MAX_READS],
					false };
	trail->is_at_caller =
		!cursor->was_interrupted &&
		!(cursor->known_registers & ~(OTHER_REGISTERS | REGISTER_BIT(CPU_SP)));
	if (!trail->is_at_caller)
		return false;
	*place = place_of(cursor);
	while (known->step_count && last_step(known)->place.sp < place->sp)
		drop_last_step(known);
	trail->has_joined = known->step_count &&
			    trail->depth + known->step_count <= MAX_STACK_DEPTH &&
			    !memcmp(&last_step(known)->place, place, sizeof(*place));
	return trail->has_joined;
}

/* Any other name rests on the process's memory as it was after the sample, or may yet change. */
static bool is_lasting(const struct frame *frame)
{
	if (frame->source == FRAME_RUNTIME)
		return frame->was_probed;
	return !frame->may_change &&
	       (frame->source == FRAME_NATIVE || frame->source == FRAME_TABLE ||
		frame->source == FRAME_HIDDEN);
}

void trail_add(struct trail *trail, const struct frame *frame)
{
	struct path *fresh = trail->fresh;
	struct trail_step *step = &fresh->steps[fresh->step_count];

	trail->depth++;
	step->read_count = (uint32_t)(trail->log.next - &fresh->reads[fresh->read_count]);
	step->is_shown = frame->source != FRAME_HIDDEN;
	count_in(fresh, step);
	if (!trail->is_at_caller || trail->log.is_incomplete || !is_lasting(frame))
		empty(fresh);
}

size_t trail_end(struct trail *trail, bool is_whole)
{
	struct path *known = trail->known;
	struct path *fresh = trail->fresh;

	if (!trail->has_joined)
		empty(known);

	size_t shared = known->shown_count;

	for (; is_whole && fresh->step_count; drop_last_step(fresh)) {
		const struct trail_step *step = last_step(fresh);

		if (step->read_count > MAX_READS - known->read_count)
			break;
		known->steps[known->step_count] = *step;
		memcpy(&known->reads[known->read_count],
		       &fresh->reads[fresh->read_count - step->read_count],
		       step->read_count * sizeof(struct stack_read));
		count_in(known, step);
	}
	return shared;
}
