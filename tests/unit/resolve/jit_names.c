#include "resolve/names/jit_names.h"
#include "resolve/jit/code_table.h"
#include "tests/unit/unit.h"

struct name_case {
	const char *raw;
	const char *tier;
	const char *function; /* NULL if the name stays as written */
};

#define GO "go /srv/a.js:5"

static const struct name_case cases[] = {
	{ "JS:~go /srv/a.js:5:17", "v8 interpreter", GO },
	{ "JS:go /srv/a.js:5:17", "v8 interpreter", GO },
	{ "JS:^go /srv/a.js:5:17", "v8 sparkplug", GO },
	{ "JS:+go /srv/a.js:5:17", "v8 maglev", GO },
	{ "JS:+'go /srv/a.js:5:17", "v8 maglev", GO },
	{ "JS:o+go /srv/a.js:5:17", "v8 maglev", GO },
	{ "JS:*go /srv/a.js:5:17", "v8 turbofan", GO },
	{ "JS:*'go /srv/a.js:5:17", "v8 turbofan", GO },
	{ "JS:o*go /srv/a.js:5:17", "v8 turbofan", GO },
	{ "LazyCompile:*go /srv/a.js:5:17", "v8 turbofan", GO },
	{ "LazyCompile:~go /srv/a.js:5", "v8 interpreter", GO },
	{ "JS:~open node:fs:9:1", "v8 interpreter", "open node:fs:9" },
	{ "JS:*get size file:///a.js:2:3", "v8 turbofan", "get size file:///a.js:2" },
	{ "JS:~ :1:20", "v8 interpreter", "(anonymous) :1" },
	{ "Script:~ /srv/a.js:1:1", "v8 interpreter", "(anonymous) /srv/a.js:1" },
	{ "JS:wasm-function[3]-3-liftoff", "v8 liftoff", "wasm-function[3]" },
	{ "JS:wasm-function[3]-3-turbofan", "v8 wasm", "wasm-function[3]" },
	{ "JS:js-to-wasm:i:i", "v8 builtin", "js-to-wasm:i:i" },
	{ "RegExp:x+y", "v8 regexp", NULL },
	{ "RegExp.> src: 'x+y' flags: 'gi'", "v8 regexp", "RegExp:x+y" },
	{ "Builtin:ArrayMap", "v8 builtin", NULL },
	{ "Builtin:InterpreterEntryTrampoline", "v8 interpreter", NULL },
	{ "BytecodeHandler:Add", "v8 interpreter", NULL },

	{ "JSC-Baseline: go#Ab12Cd", "jsc baseline", "go" },
	{ "JSC-DFG: go#Ab12Cd", "jsc dfg", "go" },
	{ "JSC-FTL: go#Ab12Cd", "jsc ftl", "go" },
	{ "JSC-FTL: #Ab12Cd", "jsc ftl", "#Ab12Cd" },
	{ "JSC-YarrJIT: x+y", "jsc regexp", "RegExp:x+y" },
	{ "JSC-InlineCache: GetById handler", "jsc thunk", NULL },

	{ "Interpreter: go (/srv/a.js:5:17)", "spidermonkey interpreter", GO },
	{ "Baseline: go (/srv/a.js:5:17)", "spidermonkey baseline", GO },
	{ "Ion: go (/srv/a.js:5:17)", "spidermonkey ion", GO },
	{ "Ion: /srv/a.js:5:17", "spidermonkey ion", "(anonymous) /srv/a.js:5" },
	{ "BaselineIC: GetProp", "spidermonkey stub", NULL },

	{ "py::Cart.total:/srv/a.py", "cpython interpreter", "Cart.total /srv/a.py" },
	{ "py::<module>:<frozen site>", "cpython interpreter", "<module> <frozen site>" },
	{ "[JIT] go@/srv/a.rb:7", "ruby yjit", "go /srv/a.rb:7" },
	{ "zjit::go@/srv/a.rb:7", "ruby zjit", "go /srv/a.rb:7" },
	{ "[JIT] block in go@<internal:array>:9", "ruby yjit", "block in go <internal:array>:9" },
	{ "[JIT] getlocal", "ruby yjit", "getlocal" },
	{ "zjit::exit trampoline", "ruby zjit", "exit trampoline" },
	{ "JIT$Cart::total", "php function", "Cart::total" },
	{ "TRACE-12$Cart::total$30", "php trace", "Cart::total" },
	{ "JIT$$leave_throw", "php stub", NULL },
	{ "jit$$trace_exit_4", "php stub", NULL },
	{ "TRACE_3::a.lua:12", "luajit trace", "a.lua:12" },
	{ "julia_sum_2_731", "julia compiled", "sum_2" },
	{ "japi1_show_88", "julia compiled", "show" },
	{ "jfptr_sum_732", "julia stub", "jfptr_sum" },
	{ "evalexpr_2_11", "postgresql compiled", NULL },
	{ "$cart:total/2", "erlang beamasm", "cart:total/2" },
	{ "cart:total/2-CodeInfoPrologue", "erlang beamasm", "cart:total/2" },
	{ "$cart:'-total/2-fun-0-'/1", "erlang beamasm", "cart:'-total/2-fun-0-'/1" },
	{ "$'Elixir.Cart':total/2", "erlang beamasm", "'Elixir.Cart':total/2" },
	{ "$Elixir.Cart:total/2", "erlang beamasm", "Elixir.Cart:total/2" },
	{ "$cart::codeFooter", "erlang stub", "cart::codeFooter" },
	{ "$global::garbage_collect", "erlang stub", "global::garbage_collect" },

	{ "int32 [shop] Cart::Sum(int32[])[QuickJitted]", "dotnet tier0", "Cart::Sum" },
	{ "int32 [shop] Cart::Sum(int32[])[InstrumentedTier]", "dotnet instrumented", "Cart::Sum" },
	{ "int32 [shop] Cart::Sum(int32[])[OptimizedTier1OSR]", "dotnet tier1", "Cart::Sum" },
	{ "int32 [shop] Cart::Sum(int32[])[OptimizedTier1]", "dotnet tier1", "Cart::Sum" },
	{ "int32 [shop] Cart::Sum(int32[])[PreJIT]", "dotnet precompiled", "Cart::Sum" },
	{ "int32 [shop] Cart::Sum(int32[])", "dotnet compiled", "Cart::Sum" },
	{ "instance class A.B[] [lib] A.List`1[A.B]::.ctor(class [lib] A.B)[Optimized]",
	  "dotnet tier1", "A.List`1[A.B]::.ctor" },
	{ "stub GenerateResolveStub<VSD>", "dotnet stub", NULL },
	{ "Shop.Cart:Sum (int[],string)", "mono compiled", "Shop.Cart:Sum" },
	{ "Map`2<int, bool>:Add (int,bool)", "mono compiled", "Map`2<int, bool>:Add" },
	{ "(wrapper alloc) object:AllocSmall (intptr)", "mono stub",
	  "(wrapper alloc) object:AllocSmall" },

	{ "java.lang.Object java.util.HashMap.get(java.lang.Object)", "hotspot compiled",
	  "java.util.HashMap.get" },
	{ "Ljava/util/HashMap;::get", "hotspot compiled", "java.util.HashMap.get" },
	{ "java.util.HashMap::get", "hotspot compiled", "java.util.HashMap.get" },
	{ "void a.B$C.<init>(int[], long)", "hotspot compiled", "a.B$C.<init>" },
	{ "int[] a.B$$Lambda/0x00007f0c01000a18.run()", "hotspot compiled", "a.B$$Lambda.run" },
	{ "int[] a.B$$Lambda$14/0x0000000800c03000.run()", "hotspot compiled", "a.B$$Lambda.run" },
	{ "Interpreter", "hotspot interpreter", NULL },
	{ "StubRoutines (finalstubs)", "hotspot stub", NULL },
	{ "I2C/C2I adapters", "hotspot stub", NULL },
	{ "SafepointBlob", "hotspot stub", NULL },

	{ "", "jit jit", NULL },
	{ "my function", "jit jit", NULL },
	{ "ns::f(int)", "jit jit", NULL },
	{ "int ns::f (int)", "jit jit", NULL },
	{ "demo/A.f(Ldemo/B;)V", "jit jit", NULL },
	{ "(in parentheses)", "jit jit", NULL },
	{ "JS:", "jit jit", NULL },
	{ "Interpreter\n", "jit jit", NULL },
	{ "\xff\xfe", "jit jit", NULL },
};

TEST(every_form_gives_its_function_and_tier)
{
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct jit_name name = jit_name_parse(cases[i].raw);
		g_autofree char *tier = g_strjoin(" ", name.tier->runtime, name.tier->name, NULL);

		require(!strcmp(tier, cases[i].tier) &&
				!strcmp(name.function,
					cases[i].function ? cases[i].function : cases[i].raw),
			"%s gave \"%s\" in %s", cases[i].raw, name.function, tier);
		jit_name_clear(&name);
	}
}

TEST(the_place_is_told_from_the_function)
{
	static const struct {
		const char *raw;
		const char *file;
		uint32_t line;
	} places[] = {
		{ "JS:*get size /my app/a.js:5:17", "/my app/a.js", 5 },
		{ "JS:~go http://localhost:8080/a.js:5:17", "http://localhost:8080/a.js", 5 },
		{ "JS:~get size a.js:5:17", "a.js", 5 },
		{ "[JIT] go@/gems/a@2/a.rb:7", "/gems/a@2/a.rb", 7 },
		{ "py::go:/a:b.py", "/a:b.py", 0 },
		{ "Builtin:ArrayMap", NULL, 0 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		struct jit_name name = jit_name_parse(places[i].raw);

		ck_assert_pstr_eq(name.file, places[i].file);
		ck_assert_uint_eq(name.line, places[i].line);
		jit_name_clear(&name);
	}
}

TEST(the_longest_honest_names_are_taken_apart)
{
	static const char *const forms[][2] = {
		{ "JS:*", " /a.js:5:17" },   { "JS:*go /", ":5:17" },
		{ "Ion: ", " (a.js:5:17)" }, { "class ", " [a] B::C()[Tier0]" },
		{ "void a.", ".run()" },     { "[JIT] ", "@a.rb:1" },
	};
	g_autofree char *middle = repeated("x", CODE_TABLE_MAX_NAME - 32);

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		g_autofree char *raw = g_strconcat(forms[i][0], middle, forms[i][1], NULL);
		struct jit_name name = jit_name_parse(raw);

		require(!g_str_has_suffix(name.function, forms[i][1]), "%s...%s", forms[i][0],
			forms[i][1]);
		jit_name_clear(&name);
	}
}

/* Without a limit on backtracking, each of these takes up to seconds. */
TEST(names_made_to_backtrack_stay_as_written)
{
	static const char *const forms[][2] = {
		{ "", " [a] ::" }, { "x ", "[a] " },  { "x [a] a::b", "()" }, { "JS:", " /:1" },
		{ "JS:", " " },	   { "Ion: ", " (" }, { "", "a, " },	      { "a:b", " (" },
		{ "a ", "a." },	   { "L", "a;" },     { "a:a", "/1x" },	      { "TRACE-1$", "$1" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		g_autofree char *middle =
			repeated(forms[i][1], CODE_TABLE_MAX_NAME / strlen(forms[i][1]));
		g_autofree char *raw = g_strconcat(forms[i][0], middle, "(!", NULL);
		struct jit_name name = jit_name_parse(raw);

		require(!strcmp(name.function, raw), "%.40s was taken apart", raw);
		jit_name_clear(&name);
	}
}
