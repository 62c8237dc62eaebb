#include "user/profile/own_frames.h"

struct process_kind {
	const char *name;
	uint64_t pid;
	bool is_managed;
};

/* Some programs are native, though they generate code too, as for a regular expression. */
static bool is_managed_runtime(const char *runtime)
{
	const char *const native[] = { "go", "postgresql", tier_unknown()->runtime, NULL };

	return !g_strv_contains(native, runtime);
}

/* A Java or Ruby method that is written in C has a stub's frame, which stands for the method. */
static bool is_own_tier(const struct tier *tier)
{
	return tier->level != TIER_STUB || !strcmp(tier->name, "jni") ||
	       !strcmp(tier->name, "cfunc");
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !g_str_has_prefix(text, *prefixes))
		prefixes++;
	return *prefixes;
}

/* V8's table lists the parts of its interpreter under that tier. */
static bool is_in_interpreter(const char *name)
{
	static const char *const prefixes[] = { "BytecodeHandler:", "Builtin:", NULL };

	return starts_with_any(name, prefixes);
}

static bool is_system_library(const struct module *module)
{
	static const char *const prefixes[] = {
		"libc.so", "libc-2.",	 "libc.musl", "libpthread", "ld-linux",
		"ld-2.",   "ld-musl",	 "libgcc_s",  "libstdc++",  "libc++",
		"[vdso]",  "linux-vdso", NULL,
	};
	const char *slash = strrchr(module->name, '/');

	return starts_with_any(slash ? slash + 1 : module->name, prefixes);
}

static bool is_in_go_runtime(const char *name)
{
	static const char *const prefixes[] = { "runtime.", "runtime/internal/",
						"internal/runtime/", NULL };

	return starts_with_any(name, prefixes);
}

static uint32_t module_of_stack(const struct profile *profile, uint32_t stack)
{
	return profile_location(profile, profile_stack(profile, stack)->location)->module;
}

/* Tells for each stack whether it has a frame of generated code. */
static bool *jit_stacks_of(const struct profile *profile)
{
	uint32_t count = intern_table_count(&profile->stacks);
	bool *has_jit = g_new0(bool, count);

	for (uint32_t i = EMPTY_STACK + 1; i < count; i++)
		has_jit[i] = has_jit[profile_stack(profile, i)->caller] ||
			     profile_module(profile, module_of_stack(profile, i))->tier;
	return has_jit;
}

static struct process_kind *process_of(struct intern_table *processes, const struct thread *thread)
{
	struct process_kind key = { .name = thread->process, .pid = thread->pid };

	return intern_table_at(processes, intern_table_add(processes, &key));
}

/* Tells for each thread whether its process is managed. An imported file names no runtimes. */
static bool *managed_threads_of(const struct profile *profile)
{
	g_autofree bool *jit_stacks = jit_stacks_of(profile);
	uint32_t count = intern_table_count(&profile->threads);
	bool *is_managed = g_new0(bool, count + 1);
	struct intern_table processes;

	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		const struct sample *sample = profile_sample(profile, i);

		is_managed[sample->thread] |= jit_stacks[sample->stack];
	}
	intern_table_init(&processes, sizeof(struct process_kind),
			  offsetof(struct process_kind, is_managed));
	for (uint32_t i = 0; i < count; i++) {
		const struct thread *thread = profile_thread(profile, i);

		process_of(&processes, thread)->is_managed |=
			*thread->runtime ? is_managed_runtime(thread->runtime) : is_managed[i];
	}
	for (uint32_t i = 0; i < count; i++)
		is_managed[i] = process_of(&processes, profile_thread(profile, i))->is_managed;
	intern_table_clear(&processes);
	return is_managed;
}

/* Tells for each module whether it is a system library, or ran in a managed process. */
static bool *engine_modules_of(const struct profile *profile)
{
	g_autofree bool *managed_threads = managed_threads_of(profile);
	g_autofree bool *is_seen = g_new0(bool, intern_table_count(&profile->stacks));
	bool *is_engine = g_new0(bool, intern_table_count(&profile->modules) + 1);

	for (uint32_t i = 0; i < intern_table_count(&profile->modules); i++)
		is_engine[i] = is_system_library(profile_module(profile, i));
	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		const struct sample *sample = profile_sample(profile, i);

		is_seen[sample->stack] |= managed_threads[sample->thread];
	}
	for (uint32_t i = intern_table_count(&profile->stacks); --i > EMPTY_STACK;) {
		if (!is_seen[i])
			continue;
		is_seen[profile_stack(profile, i)->caller] = true;
		is_engine[module_of_stack(profile, i)] = true;
	}
	return is_engine;
}

bool *own_locations_of(const struct profile *profile)
{
	g_autofree bool *is_engine = engine_modules_of(profile);
	bool *is_own = g_new0(bool, profile->locations->len + 1);

	for (uint32_t i = 0; i < profile->locations->len; i++) {
		const struct location *location = profile_location(profile, i);
		const struct module *module = profile_module(profile, location->module);
		const char *name =
			location->line_count ? profile_outer_function(profile, i)->name : "";

		if (module->kind == MODULE_JIT)
			is_own[i] = is_own_tier(module->tier) && !is_in_interpreter(name);
		else if (module->kind == MODULE_NATIVE && !is_engine[location->module])
			is_own[i] = !is_in_go_runtime(name);
	}
	return is_own;
}

bool may_hide_own_frames(const char *name)
{
	static const char *const prefixes[] = { TRUNCATED_NAME, "[missing frames]", "[unknown]",
						RARE_STACKS_PREFIX, NULL };

	return *name == '[' && starts_with_any(name, prefixes);
}

bool is_way_to_wait(const char *name)
{
	static const char *const prefixes[] = {
		"jdk.internal.misc.Unsafe.park",
		"sun.misc.Unsafe.park",
		"java.util.concurrent.locks.",
		"java.util.concurrent.ForkJoinPool.managedBlock",
		"java.util.concurrent.ForkJoinPool.unmanagedBlock",
		"java.lang.Object.wait",
		"java.lang.Thread.sleep",
		NULL,
	};

	return starts_with_any(name, prefixes);
}
