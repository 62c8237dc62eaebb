/* What a function was called before it was minified. */
#include "resolve/source_map/original_names.h"
#include "tests/unit/unit.h"

static struct source_map *map_of(const char *mappings)
{
	g_autofree char *text = g_strdup_printf(
		"{\"version\":3,\"sources\":[\"a\"],\"names\":[\"total\",\"item\"],\"mappings\":\"%s\"}",
		mappings);

	return source_map_parse(text, strlen(text), "/a.map", NULL);
}

/* The function is mapped to the "^" in the source. */
static struct original_name name_in(const char *marked, const char *generated_name)
{
	g_autoptr(source_map_t) map = map_of("AAAA");
	g_auto(GStrv) parts = g_strsplit(marked, "^", 2);
	g_auto(GStrv) lines = g_strsplit(parts[0], "\n", 0);
	struct segment *segment = (struct segment *)map->segments->data;
	glong column = 0;

	segment->line = MAX(g_strv_length(lines), 1) - 1;
	g_free(g_utf8_to_utf16(lines[segment->line] ?: "", -1, NULL, &column, NULL));
	segment->column = (uint32_t)column;
	source_map_add_text(map, source_map_source(map, 0), g_strjoinv("", parts));
	return original_name_at(map, 0, generated_name);
}

TEST(the_source_names_a_function_wherever_in_its_head_a_tool_maps_it)
{
	static const char *const cases[][2] = {
		{ "^export async function* total(a) {", "total" },
		{ "function ^total<T extends Map<A, B>>(a) {", "total" },
		{ "function total^(a) {", "total" },
		{ "/* 😀é */ const a = 1, größe = ^() => 1", "größe" },
		{ "const total = (^item: Item) => 1", "total" },
		{ "const total = ^async <T>(item: T): Promise<T> => 1", "total" },
		{ "const total: Handler<A, B> = ^(item) => 1", "total" },
		{ "const total: (a: A) => void =\r\n  ^item => 1", "total" },
		{ "const a = ^function total() {}", "total" },
		{ "Cart.prototype.total = ^function () {}", "Cart.total" },
		{ "this.total = ^() => 1", "total" },
		{ "x = { a: 1, total: ^function (a) {} }", "total" },
		{ "function f(a: A, total = ^() => 1) {}", "total" },
		{ "class A {\n  private static async ^total<T>(a = f(1)): T {", "total" },
		{ "class A {\n  ^public #total(a) {", "#total" },
		{ "class A {\n  get ^total() {", "get total" },
		{ "export ^class Cart extends A {}", "Cart" },
		{ "class A {}\nexport class Cart {\n  f() {\n    class B {}\n  }\n  ^constructor() {",
		  "Cart" },
		{ "const Cart = class { ^constructor() {} }", "Cart" },
		{ "const total = items.map(^(item) => 1)", "" },
		{ "const total = items.map(^item => 1)", "" },
		{ "const total = a ? b : ^() => 1", "" },
		{ "const total = a ? wrap(^item => 1) : b", "" },
		{ "const total = (a) => ^(b) => 1", "" },
		{ "const total = a => ^b => 1", "" },
		{ "function total() { return ^function () {} }", "" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct original_name found = name_in(cases[i][0], "e");

		ck_assert_msg(found.fits && !strcmp(found.name, cases[i][1]), "\"%s\" from %s",
			      found.name, cases[i][0]);
		g_free(found.name);
	}
}

TEST(a_name_that_v8_has_inferred_is_kept_if_the_statement_assigns_to_it)
{
	g_autofree char *name = name_in("this.total = a ? ^function () {} : b", "e.total").name;
	g_autofree char *stray = name_in("let total = 0; run(total, ^() => 1)", "e.total").name;

	ck_assert_str_eq(name, "total");
	ck_assert_str_eq(stray, "");
}

TEST_ROUNDS(where_no_function_starts_the_generated_name_stays, 3)
{
	static const char *const texts[] = { "^describe('a', () => {})", "^if (a) {",
					     "a = ^b + 1" };
	struct original_name found = name_in(texts[round], "e");

	ck_assert_str_eq(found.name, "e");
	ck_assert(!found.fits);
	g_free(found.name);
}

TEST_ROUNDS(a_function_that_a_tool_has_added_gets_no_name_from_the_code_before_it, 2)
{
	g_autoptr(source_map_t) map = map_of(round ? "EACK" : "AAAA");

	source_map_add_text(map, source_map_source(map, 0),
			    g_strdup("function total() {}\nx = 1;"));
	ck_assert_ptr_null(original_name_at(map, 40, "get").name);
}

TEST(without_the_source_a_name_counts_only_where_the_generated_one_stood)
{
	static const struct {
		const char *mappings;
		uint32_t column;
		const char *generated;
		const char *name;
	} cases[] = {
		{ "AAAA,SAAAA,EAAAC", 10, "e", "total" }, /* function e(t) */
		{ "IAAAA,EAAAC", 6, "e", "total" },	  /* var e=t=>1 */
		{ "IAAAA,EAAA", 14, "e", "total" },	  /* var e=function() */
		{ "AAAAA,EAAAC", 2, "", "" },		  /* e(t=>1) */
		{ "AAAA,IAAAA,KAAAC", 9, "e", "e" },	  /* var e=a?t=>1 */
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(source_map_t) map = map_of(cases[i].mappings);
		g_autofree char *name =
			original_name_at(map, cases[i].column, cases[i].generated).name;

		ck_assert_str_eq(name, cases[i].name);
	}
}

TEST(a_source_of_blank_lines_takes_little_more_memory_than_its_text)
{
	g_autoptr(source_map_t) map = map_of("AAAA");
	struct original_source *source = source_map_source(map, 0);

	source_map_add_text(map, source, g_strnfill(64 * KIB, '\n'));
	g_free(original_name_at(map, 0, "f").name);
	ck_assert_uint_le(source->line_starts->len * sizeof(uint32_t), 65 * KIB);
}
