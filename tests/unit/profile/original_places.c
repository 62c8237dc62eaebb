/* Applying a source map to a profile's frames. */
#include "user/profile/original_places.h"
#include "resolve/names/jit_names.h"
#include "tests/unit/profile/profiles.h"
#include "user/profile/code_versions.h"

/* In "function e(){...}", columns 20 and 30 are from line 4 of a.ts and line 6 of b.ts. */
#define MAP                                                                                        \
	"{\"version\":3,\"sources\":[\"a.ts\",\"b.ts\"],\"names\":[\"total\"],"                    \
	"\"mappings\":\"AAAA,SAESA,WACA,UCEA\"}"

static void add_frame(struct profile *profile, GArray *frames, const char *raw, uint32_t column)
{
	struct jit_name name = jit_name_parse(raw);
	struct source_line line = {
		.function =
			profile_add_function(profile, (struct function){ .name = name.function,
									 .raw_name = raw,
									 .file = name.file,
									 .start_line = name.line }),
		.line = name.line,
		.column = column,
	};
	struct frame_number frame = { .location = profile_add_location(profile, 0, 0) };

	profile_set_lines(profile, frame.location, &line, 1);
	profile_set_version(profile, frame.location,
			    (struct code_version){ .size = 1, .function = line.function });
	g_array_append_val(frames, frame);
	jit_name_clear(&name);
}

static const char *described(const struct profile *profile, uint32_t location)
{
	const struct function *function = profile_outer_function(profile, location);
	g_autofree char *text =
		g_strdup_printf("%s at %s:%u", function->name, function->file,
				profile_lines(profile, profile_location(profile, location))->line);

	return kept(text);
}

TEST(a_frame_gets_its_original_function_and_line_once)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame_number));
	g_autoptr(source_map_t) map = source_map_parse(MAP, strlen(MAP), "/out.js", NULL);

	add_frame(profile, frames, "JS:e /out.js:1:11", 25);
	add_frame(profile, frames, "JS:e /out.js:1:11", 31);
	add_frame(profile, frames, "JS:e /out.js:1:11", 0);
	add_frame(profile, frames, "JS:helper /out.js:2:5", 7);
	ck_assert(profile_fits_map(profile, frames, &(struct script_map){ .map = map }));
	profile_apply_map(profile, frames, &(struct script_map){ .map = map });
	profile_apply_map(profile, frames, &(struct script_map){ .map = map });
	ck_assert_str_eq(described(profile, 0), "total /a.ts:3 at /a.ts:4");
	ck_assert_str_eq(described(profile, 1), "total /a.ts:3 at /b.ts:6");
	ck_assert_str_eq(described(profile, 2), "total /a.ts:3 at /a.ts:0");
	ck_assert_str_eq(described(profile, 3), "helper /out.js:2 at /out.js:2");
	ck_assert_str_eq(profile_outer_function(profile, 0)->raw_name,
			 "JS:e /out.js:1:11 => total /a.ts:3:10");

	const struct code_version *version =
		profile_version(profile, profile_location(profile, 1)->version);

	ck_assert_str_eq(profile_function(profile, version->function)->name, "total /a.ts:3");
}

TEST(a_map_of_another_build_does_not_fit)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame_number));
	g_autoptr(source_map_t) map = source_map_parse(MAP, strlen(MAP), "/out.js", NULL);

	add_frame(profile, frames, "JS:e /out.js:1:14", 0);
	ck_assert(!profile_fits_map(profile, frames, &(struct script_map){ .map = map }));
	ck_assert(profile_fits_map(profile, frames,
				   &(struct script_map){ .map = map, .column_offset = 3 }));
}
