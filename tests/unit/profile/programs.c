#include "tests/unit/profile/programs.h"

static uint32_t module_of(struct profile *profile, const char *frame)
{
	if (g_str_has_prefix(frame, "js:"))
		return profile_add_jit_module(profile, tier_find("v8", "turbofan"));
	if (g_str_has_prefix(frame, "stub:"))
		return profile_add_jit_module(profile, tier_find("v8", "builtin"));
	if (g_str_has_prefix(frame, "java:"))
		return profile_add_jit_module(profile, tier_find("hotspot", "c2"));
	if (g_str_has_prefix(frame, "kernel:"))
		return profile_add_kernel_module(profile);
	if (*frame == '[')
		return profile_add_marker_module(profile);
	return profile_add_module(profile, (struct module){ .name = g_str_has_prefix(frame, "libc:")
									    ? "/lib/libc.so.6"
									    : "/bin/app" });
}

struct sample sample_of_frames(struct profile *profile, uint32_t thread, uint64_t count,
			       const char *frames)
{
	g_auto(GStrv) names = g_strsplit(frames, ";", -1);
	struct sample sample = { .thread = thread, .count = count, .value = count * TEST_PERIOD };

	for (char **name = names; *name; name++) {
		uint32_t location = profile_add_location(profile, module_of(profile, *name), 0);
		const char *colon = strchr(*name, ':');

		profile_set_name(profile, location, colon && colon[1] != ':' ? colon + 1 : *name);
		sample.stack = profile_add_call(profile, sample.stack, location);
	}
	return sample;
}

void add_frames(struct profile *profile, uint32_t thread, uint64_t count, const char *frames)
{
	profile_add_sample(profile, sample_of_frames(profile, thread, count, frames));
}

struct profile *node_profile_new(void)
{
	struct profile *profile = cpu_profile_new();
	struct thread thread = {
		.pid = 1, .tid = 1, .name = "main", .process = "node", .runtime = "v8"
	};
	uint32_t main = profile_add_thread(profile, thread);

	add_frames(profile, main, 30, "start;js:serve;js:parse;stub:JsonParse");
	add_frames(profile, main, 5, "start;js:serve;js:parse");
	add_frames(profile, main, 15, "start;js:serve;stub:ArrayMap;js:render");
	add_frames(profile, main, 10, "start;js:serve;js:send;libc:write;kernel:tcp_sendmsg");
	thread.tid = 2;
	thread.name = "V8Worker";
	add_frames(profile, profile_add_thread(profile, thread), 40,
		   "worker;v8::internal::ScavengerCollector::Run;copy");
	return profile;
}
