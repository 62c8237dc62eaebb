/* Reading source maps, their URLs, and whether one fits its script. */
#include "resolve/source_map/script.h"
#include "resolve/source_map/urls.h"
#include "tests/unit/unit.h"

/* Its places are 0:0, 0:9 with a name, 0:12 with no source, and 2:16 in the second source. */
#define PLAIN_MAP                                                                                    \
	"{\"version\":3,\r\n\t\"sources\":[\"../src/a%20b.ts\",\"c.ts\"],\"names\":[\"total\"],\r\n" \
	"\"mappings\":\"AAAA,SAESA,G;;gBCDD\"}\r\n"

static struct source_map *parse(const char *text, GError **error)
{
	return source_map_parse(text, strlen(text), "/app/dist/main.js.map", error);
}

static const char *found(const struct source_map *map, uint32_t line, uint32_t column)
{
	const struct segment *segment = source_map_find(map, generated_place(line, column));

	if (!segment)
		return "nothing";

	g_autofree char *text = g_strdup_printf(
		"%s:%u:%u %s", source_map_source(map, segment->source)->path, segment->line,
		segment->column,
		segment->name == NO_NAME ? "-" : (char *)map->names->pdata[segment->name]);

	return kept(text);
}

TEST_ROUNDS(a_map_is_read_as_people_save_it, 4)
{
	static const char *const texts[] = { PLAIN_MAP, BYTE_ORDER_MARK PLAIN_MAP,
					     ")]}'\n" PLAIN_MAP,
					     BYTE_ORDER_MARK ")]}',\r\n\r\n" PLAIN_MAP };
	g_autoptr(source_map_t) map = parse(texts[round], NULL);

	ck_assert_str_eq(found(map, 0, 8), "/app/src/a b.ts:0:0 -");
	ck_assert_str_eq(found(map, 0, 11), "/app/src/a b.ts:2:9 total");
	ck_assert_str_eq(found(map, 0, 12), "nothing");
	ck_assert_str_eq(found(map, 1, 0), "nothing");
	ck_assert_str_eq(found(map, 2, 15), "nothing");
	ck_assert_str_eq(found(map, 2, 99), "/app/dist/c.ts:1:8 -");
	ck_assert_str_eq(found(map, 3, 0), "nothing");
}

TEST(sections_have_their_own_offsets_sources_and_names)
{
	g_autoptr(source_map_t) map = parse(
		"{\"version\":3,\"sections\":[{\"offset\":{\"line\":0,\"column\":0},\"map\":" PLAIN_MAP
		"},{\"offset\":{\"line\":2,\"column\":100},\"map\":{\"version\":3,\"sourceRoot\":\"/lib\","
		"\"sources\":[\"d.ts\"],\"names\":[\"other\"],\"mappings\":\"EAAAA;EACA\"}}]}",
		NULL);

	ck_assert_str_eq(found(map, 2, 99), "/app/dist/c.ts:1:8 -");
	ck_assert_str_eq(found(map, 2, 101), "nothing");
	ck_assert_str_eq(found(map, 2, 102), "/lib/d.ts:0:0 other");
	ck_assert_str_eq(found(map, 3, 2), "/lib/d.ts:1:0 -");
}

TEST(segments_may_come_in_any_order)
{
	g_autoptr(source_map_t) map =
		parse("{\"version\":3,\"sources\":[\"/a\"],\"mappings\":\"UAAA,LACA\"}", NULL);

	ck_assert_str_eq(found(map, 0, 9), "/a:1:0 -");
	ck_assert_str_eq(found(map, 0, 10), "/a:0:0 -");
}

TEST(a_bad_map_is_refused_with_its_cause)
{
	g_autofree char *commas = repeated("0,", 2000001);
	g_autofree char *huge = g_strconcat("[", commas, "0]", NULL);
	const char *const cases[][2] = {
		{ "", "cut short" },
		{ "{\"version\":3,\"mapp", "cut short" },
		{ "<html>", "not JSON" },
		{ huge, "2000000 values" },
		{ "{\"version\":2}", "version 3" },
		{ "{\"version\":3}", "no mappings" },
		{ "{\"version\":3,\"sections\":[{\"url\":\"a.map\"}]}", "section 1" },
		{ "{\"version\":3,\"sources\":[],\"mappings\":\"AAAA\"}", "corrupt" },
		{ "{\"version\":3,\"sources\":[\"a\"],\"mappings\":\"AAA\"}", "corrupt" },
		{ "{\"version\":3,\"sources\":[\"a\"],\"mappings\":\"AADA\"}", "corrupt" },
		{ "{\"version\":3,\"sources\":[\"a\"],\"mappings\":\"ggggggggggB\"}", "corrupt" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		ck_assert_ptr_null(parse(cases[i][0], &error));
		assert_contains(error->message, cases[i][1]);
	}
	ck_assert_uint_eq(source_maps_size(), 0);
}

TEST(urls_are_resolved_to_paths_where_they_name_files)
{
	static const char *const cases[][3] = {
		{ "/app/dist/a.js", "a.js.map", "/app/dist/a.js.map" },
		{ "/app/100%25/a.js", "../50%/caf%C3%A9.map", "/app/50%/caf%C3%A9.map" },
		{ "/app/100%25/a.js", "caf%C3%A9.map", "/app/100%25/café.map" },
		{ "file:///my%20app/a.mjs?v=1", "./maps/a.map", "/my app/maps/a.map" },
		{ "/app/a.js", "../../../etc/a.map", "/etc/a.map" },
		{ "/app/a.js", "file:///b%20c/a.ts", "/b c/a.ts" },
		{ "/app/a.js", "webpack://shop/./src/a.ts", "webpack://shop/src/a.ts" },
		{ "/app/a.js", "webpack://shop/../lib/a.ts", "webpack://shop/../lib/a.ts" },
		{ "/app/a.js", "https://example.com/a.map", "https://example.com/a.map" },
		{ "", "a.ts", "a.ts" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *path = url_resolve(cases[i][0], cases[i][1]);

		ck_assert_str_eq(path, cases[i][2]);
	}
}

TEST_ROUNDS(a_data_url_is_base64_or_percent_encoded, 4)
{
	static const char *const urls[] = { "data:application/json;base64,eyJhIjoxfQ==",
					    "data:application/json;base64,eyJhIjoxfQ",
					    "data:text/json;charset=utf-8;BASE64,eyJhIjoxfQ%3D%3D",
					    "data:application/json,%7b%22a%22:1%7D" };
	g_autoptr(GString) url = g_string_new(urls[round]);

	ck_assert(url_decode_data(url));
	ck_assert_str_eq(url->str, "{\"a\":1}");
}

/* The map has a segment at each token of "function go(){", and one on the second line. */
static const char *verdict(const char *running, const char *on_disk)
{
	g_autoptr(source_map_t) map = parse(
		"{\"version\":3,\"sources\":[\"a\"],\"mappings\":\"AAAA,SAAA,EAAA,EAAA;EAAA\"}",
		NULL);
	struct generated_script *script = generated_script_new("/a.js", g_string_new("a.js.map"));
	g_autoptr(GString) file = g_string_new(on_disk ?: running);
	g_autoptr(GError) error = NULL;
	glong length;
	g_autofree gunichar2 *units = g_utf8_to_utf16(running, -1, NULL, &length, NULL);

	text_fingerprint_add(&script->fingerprint, units, 3);
	text_fingerprint_add(&script->fingerprint, units + 3, (size_t)length - 3);
	generated_script_verify(script, file, map, &error);

	const char *result = error		       ? kept(error->message)
			     : script->starts_with_bom ? "BOM"
						       : "fits";

	generated_script_unref(script);
	return result;
}

TEST(a_map_must_be_of_the_code_that_runs)
{
	g_autofree char *first = repeated("function go(){\n  a}", 20);
	g_autofree char *second = repeated("function go(){\n  b}", 20);

	memset(second + 100, ' ', 200);
	ck_assert_str_eq(verdict(first, NULL), "fits");
	ck_assert_str_eq(verdict("function go(){\r\n  a}", NULL), "fits");
	ck_assert_str_eq(verdict(BYTE_ORDER_MARK "function go(){\n  a}", NULL), "BOM");
	ck_assert_str_eq(verdict("function go(){\n  a}", BYTE_ORDER_MARK "function go(){\n  a}"),
			 "fits");
	assert_contains(verdict(first, second), "not the code that is running");
	assert_contains(verdict("let a;function go(){\n  a}", NULL), "stale");
	assert_contains(verdict("function go(){a}", NULL), "stale");
}
