#include "tests/unit/profile/profiles.h"
#include "user/profile/summary.h"

/* A frame is "NAME" in a native file, "FILE+NAME" in that file, or "RUNTIME TIER NAME". */
static uint32_t add_frame(struct profile *profile, const char *frame)
{
	g_auto(GStrv) words = g_strsplit_set(frame, " +", 0);
	guint count = g_strv_length(words);
	uint32_t module =
		count == 3 ? profile_add_jit_module(profile, tier_find(words[0], words[1]))
			   : profile_add_module(
				     profile,
				     (struct module){ .name = count == 2 ? words[0] : "/app" });
	uint32_t location = profile_add_location(profile, module, 0);

	profile_set_name(profile, location, words[count - 1]);
	return location;
}

static struct tally tally_of(const char *stack_text, uint32_t tid)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	g_auto(GStrv) frames = g_strsplit(stack_text, ";", 0);
	struct sample sample = { .thread = add_process(profile, tid, "app"), .count = 1 };

	for (size_t i = 0; frames[i]; i++)
		sample.stack =
			profile_add_call(profile, sample.stack, add_frame(profile, frames[i]));
	profile_add_sample(profile, sample);

	struct summary summary = summary_of(profile);

	summary_clear(&summary);
	return summary.total;
}

TEST(an_interpreter_in_place_of_the_innermost_function_is_unnamed)
{
	static const char *const stacks[] = {
		"main;_PyEval_EvalFrameDefault;memcpy",
		"[truncated];_PyEval_EvalFrameDefault.cold",
		"main;/lib/libpypy3-c.so+0x10",
		"main;ruby stub rb_vm_exec;/lib/libruby-3.1.so+0x10",
		"rb_vm_exec;ruby yjit each;rb_yield;vm_exec_core",
		"zend_execute;php stub exit",
		"v8 interpreter Builtin:InterpreterEntryTrampoline;v8 interpreter BytecodeHandler:Add",
		"main;lua_pcallk;0x10",
		"main;jsc dfg caller;jsc interpreter [interpreted]",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(stacks); i++)
		ck_assert_msg(tally_of(stacks[i], 1).unnamed == 1, "%s", stacks[i]);
}

TEST(a_languages_frame_or_native_work_is_named)
{
	static const char *const stacks[] = {
		"PyEval_EvalCode;cpython interpreter leaf;_PyEval_EvalFrameDefault;memcpy",
		"/lib/libruby.so+rb_vm_exec;ruby yjit leaf;/lib/libruby.so+rb_str_index",
		"zend_execute;execute_ex;php trace leaf",
		"main;jsc interpreter [interpreted];jsc ftl leaf",
		"v8 interpreter caller;v8 interpreter Builtin:InterpreterEntryTrampoline",
		"start_thread;blas_thread_server",
		"start_thread;/lib/libruby.so+timer_thread_func",
		"main;execute_example",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(stacks); i++)
		ck_assert_msg(tally_of(stacks[i], 1).unnamed == 0, "%s", stacks[i]);
}

TEST(another_tools_interpreter_frames_are_not_judged)
{
	ck_assert_uint_eq(tally_of("py::leaf;_PyEval_EvalFrameDefault", 0).unnamed, 0);
}

TEST(the_inexact_share_ends_the_line_and_is_rounded_up)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t thread = add_process(profile, 1, "app");

	add_stack(profile, thread, 9999, FRAMES("main"));
	add_stack(profile, thread, 1, FRAMES("main", INLINED_NAME, "go", INLINED_NAME));
	profile->quality.degraded = 2;

	g_autofree char *line = quality_line(profile);

	ck_assert_str_eq(
		line,
		"10000 samples, 100.0% whole, 100.0% named, 0 lost, 2 degraded, 0.1% inexact");
}

TEST(each_cause_is_found_by_its_name)
{
	for (enum cause cause = CAUSE_NONE; cause < CAUSE_COUNT; cause++)
		ck_assert_int_eq(cause_find(cause_name(cause)), cause);
	ck_assert_int_eq(cause_find("unnamed_of_a_later_version"), CAUSE_NONE);
}
