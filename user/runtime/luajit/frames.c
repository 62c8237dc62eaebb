#include "user/runtime/luajit/frames.h"

#include "user/unwind/frame.h"

/* A chain that ends after so many frames has met the plan's limits. */
#define DEEP_CHAIN 128

uint64_t lua_callers_base(const struct copies *copies, uint64_t base, uint64_t link)
{
	if (link & LUA_LINK_NOT_LUA)
		return base - (link & ~(uint64_t)LUA_LINK_KIND);

	struct bytes call = copied_at(copies, link - LUA_INSTRUCTION_SIZE);

	return call.size ? base - LUA_FRAME_GAP - lua_u8(call, LUA_INSTRUCTION_A) * WORD_SIZE : 0;
}

static bool read_function(const struct copies *copies, uint64_t value, struct lua_frame *frame)
{
	frame->function = lua_object_of(value, LUA_FUNCTION);

	struct bytes function = copied_at(copies, frame->function);

	frame->kind = lua_u8(function, LUA_FUNCTION_KIND);
	if (lua_u8(function, LUA_OBJECT_TYPE) != LUA_FUNCTION)
		return false;
	return frame->kind ||
	       lua_proto_copied(copies, word_in(function, LUA_FUNCTION_CODE) - LUA_PROTO_SIZE,
				&frame->proto);
}

static bool is_called_from_c(struct bytes header)
{
	uint64_t kind = word_in(header, LUA_FRAME_LINK) & LUA_LINK_KIND;

	return kind == LUA_LINK_C || kind == LUA_LINK_PROTECTED_C ||
	       (kind == LUA_LINK_CONTINUATION &&
		word_in(header, LUA_FRAME_CONTINUATION) == LUA_FFI_CALLBACK);
}

enum lua_walk lua_walk_frames(const struct copies *copies, struct bytes thread, uint64_t base,
			      GArray *frames)
{
	uint64_t bottom = word_in(thread, LUA_THREAD_STACK) + LUA_FRAME_GAP;
	uint64_t end = word_in(thread, LUA_THREAD_STACK_END) + 1;
	bool must_hold_pc = false;
	uint64_t pc = 0;

	g_array_set_size(frames, 0);
	while (base > bottom && base < end && frames->len < MAX_STACK_DEPTH) {
		struct bytes header = copied_at(copies, base - LUA_FRAME_HEADER_SIZE);
		uint64_t link = word_in(header, LUA_FRAME_LINK);
		struct lua_frame frame = { .pc = pc, .ends_group = is_called_from_c(header) };
		uint32_t index;

		if (!read_function(copies, word_in(header, LUA_FRAME_FUNCTION), &frame))
			break;
		if (must_hold_pc && (frame.kind || !lua_proto_index_of(&frame.proto, pc, &index)))
			return LUA_WALK_WRONG;
		end = base;
		base = lua_callers_base(copies, base, link);
		/* A function with variable arguments has two frames. */
		if ((link & LUA_LINK_KIND) == LUA_LINK_VARARG)
			continue;
		g_array_append_val(frames, frame);
		must_hold_pc = !(link & LUA_LINK_NOT_LUA);
		pc = must_hold_pc ? link : 0;
		if ((link & LUA_LINK_KIND) == LUA_LINK_CONTINUATION && !frame.ends_group)
			pc = word_in(header, LUA_FRAME_CONTINUATION_PC);
		if (base == bottom)
			return frame.ends_group ? LUA_WALK_WHOLE : LUA_WALK_WRONG;
	}
	return frames->len >= DEEP_CHAIN ? LUA_WALK_CUT : LUA_WALK_WRONG;
}
