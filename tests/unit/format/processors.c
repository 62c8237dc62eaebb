/* Every build lists the code of every processor. */
#include "tests/unit/profile/profiles.h"
#include "user/format/asm/listing.h"
#include "user/format/input_file.h"
#include "user/format/pprof/pprof.h"
#include "user/format/text/text.h"
#include "user/profile/code_versions.h"
#include "user/profile/merge.h"

static struct profile *profile_with_code(enum processor processor, const char *name,
					 const void *code, size_t size)
{
	struct profile *profile = cpu_profile_new();
	uint32_t module = profile_add_jit_module(profile, tier_unknown());
	uint32_t location = profile_add_location(profile, module, 0x1000);

	profile_set_name(profile, location, name);
	profile_add_sample(
		profile, (struct sample){ .stack = profile_add_call(profile, EMPTY_STACK, location),
					  .thread = add_process(profile, 1, "process"),
					  .count = 1,
					  .value = TEST_PERIOD });

	struct code_version *version = profile_set_version(
		profile, location,
		(struct code_version){ .start = 0x1000, .size = size, .module = module });

	version->bytes = g_bytes_new(code, size);
	version->processor = processor;
	profile->processors = 1U << processor;
	return profile;
}

static struct profile *saved_and_opened(const struct profile *profile)
{
	g_autoptr(GString) out = g_string_new(NULL);

	pprof_write(profile, &(struct render_options){ 0 }, out);

	autoclose int fd = memory_file(out->str, out->len);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	return input_file_load(path, NULL);
}

TEST(a_merged_file_keeps_the_processor_of_each_function)
{
	/* add x0, x1, #1; b.ne to the add; no instruction; and half a word */
	static const char arm64[] = "\x20\x04\x00\x91\xe1\xff\xff\x54\xff\xff\xff\xff\x12\x34";
	g_autoptr(profile_t) both = profile_with_code(PROCESSOR_X86_64, "there", "\xf4", 1);
	g_autoptr(profile_t) other =
		profile_with_code(PROCESSOR_AARCH64, "here", arm64, sizeof(arm64) - 1);

	ck_assert(profile_merge(both, other, NULL));

	g_autoptr(profile_t) opened = saved_and_opened(both);
	const char *listing = rendered(asm_view, opened, (struct render_options){ 0 });

	assert_contains(listing, "1000:  hlt\n");
	assert_contains(listing, "> 1000:  add x0, x1, #1\n");
	assert_contains(listing, "1004:  b.ne #0x1000  ; back\n");
	assert_contains(listing, "1008:  .word 0xffffffff\n");
	assert_contains(listing, "100d:  .byte 0x34\n");
	assert_contains(rendered(text_view, opened, (struct render_options){ .max_rows = 10 }),
			"Recorded on x86_64 and aarch64.");
}
