#include "resolve/names/jit_names.h"

#include <stdlib.h>

/* A script's name is taken to start at the first word that looks like a path or a URL. */
#define V8_PLACE_START "(?= (?:/|[a-z][a-z+-]*:|\\.\\.?/))"
#define V8_PLACE "(?: (?<file>.*):(?<line>\\d+):\\d+)"
#define V8_FUNCTION "(?|(?<name>.*?)" V8_PLACE_START "|(?<name>.*))" V8_PLACE
#define V8_KIND "(?:JS|LazyCompile|Function|Script|Eval|InterpretedFunction):"
#define JSC_FUNCTION "(?|(?<name>.+)#\\w{6}|(?<name>.+))"
#define SPIDERMONKEY_FUNCTION "(?:(?<name>.*?) \\()?(?<file>.+?):(?<line>\\d+)(?::\\d+)?\\)?"
#define DOTNET_METHOD "(?>.*? \\[[^]\\s]+\\] )(?<name>(?>[^(]+::)[^(]+)\\(.*\\)"
#define RUBY_METHOD "(?<name>.+?)@(?<file>.+):(?<line>\\d+)"
#define JAVA_NAME "[^\\s()]+"

/* Enough for the longest real name. One that is made to backtrack just does not match. */
#define STEP_LIMIT "(*LIMIT_MATCH=20000)"

enum name_style {
	PLAIN,
	WITH_PLACE,
	JAVA,	/* slashes become dots, and a hidden class loses its address */
	REGEXP, /* the name is the pattern */
};

struct name_form {
	const char *runtime;
	const char *tier;
	enum name_style style;
	/* Of the whole name. The groups name, member, file and line are each optional. */
	const char *pattern;
};

/* The first form that matches wins. */
static const struct name_form forms[] = {
	{ "v8", "liftoff", PLAIN, V8_KIND "(?<name>.+)-\\d+-liftoff" },
	{ "v8", "wasm", PLAIN, V8_KIND "(?<name>.+)-\\d+-turbofan" },
	{ "v8", "builtin", PLAIN, V8_KIND "(?<name>(?:js-to-|wasm-to-|c-wasm-).*)" },
	{ "v8", "turbofan", WITH_PLACE, V8_KIND "o?\\*'?" V8_FUNCTION },
	{ "v8", "maglev", WITH_PLACE, V8_KIND "o?\\+'?" V8_FUNCTION },
	{ "v8", "sparkplug", WITH_PLACE, V8_KIND "\\^" V8_FUNCTION },
	{ "v8", "interpreter", WITH_PLACE, V8_KIND "~?" V8_FUNCTION },
	{ "v8", "turbofan", PLAIN, V8_KIND "o?\\*'?(?<name>.+)" },
	{ "v8", "maglev", PLAIN, V8_KIND "o?\\+'?(?<name>.+)" },
	{ "v8", "sparkplug", PLAIN, V8_KIND "\\^(?<name>.+)" },
	{ "v8", "interpreter", PLAIN, V8_KIND "~(?<name>.+)" },
	{ "v8", "regexp", REGEXP,
	  "RegExp(?|\\.[<>] src: '(?<name>.*)' flags: '\\w*'|:(?<name>.*))" },
	{ "v8", "interpreter", PLAIN, "BytecodeHandler:.+|Builtin:InterpreterEntryTrampoline.*" },
	{ "v8", "builtin", PLAIN, "(?:Builtin|Stub|Handler|\\w+IC):\\S.*" },

	{ "jsc", "baseline", PLAIN, "JSC-Baseline: " JSC_FUNCTION },
	{ "jsc", "dfg", PLAIN, "JSC-DFG: " JSC_FUNCTION },
	{ "jsc", "ftl", PLAIN, "JSC-FTL: " JSC_FUNCTION },
	{ "jsc", "regexp", REGEXP, "JSC-YarrJIT: (?<name>.*)" },
	{ "jsc", "thunk", PLAIN, "JSC-\\w+: .*" },

	{ "spidermonkey", "interpreter", WITH_PLACE, "Interpreter: " SPIDERMONKEY_FUNCTION },
	{ "spidermonkey", "baseline", WITH_PLACE, "Baseline: " SPIDERMONKEY_FUNCTION },
	{ "spidermonkey", "ion", WITH_PLACE, "Ion: " SPIDERMONKEY_FUNCTION },
	{ "spidermonkey", "stub", PLAIN, "(?:BaselineIC|IonIC|Trampoline|VMWrapper): .*" },

	{ "cpython", "interpreter", WITH_PLACE, "py::(?<name>[^:]*):(?<file>.*)" },
	{ "ruby", "yjit", WITH_PLACE, "\\[JIT\\] " RUBY_METHOD },
	{ "ruby", "yjit", PLAIN, "\\[JIT\\] (?<name>.+)" },
	{ "ruby", "zjit", WITH_PLACE, "zjit::" RUBY_METHOD },
	{ "ruby", "zjit", PLAIN, "zjit::(?<name>.+)" },
	{ "php", "stub", PLAIN, "(?:JIT|jit)\\$\\$.+" },
	{ "php", "function", PLAIN, "JIT\\$(?<name>.+)" },
	{ "php", "trace", PLAIN, "TRACE-\\d+\\$(?<name>.+)\\$(?<line>\\d+)" },
	{ "luajit", "trace", PLAIN, "TRACE_\\d+::(?<name>(?<file>.+):(?<line>\\d+))" },
	{ "julia", "compiled", PLAIN, "(?:julia|japi[13])_(?<name>.+)_\\d+" },
	{ "julia", "stub", PLAIN, "(?<name>(?:jfptr|jlcapi|jlplt|tojlinvoke)_.+)_\\d+" },
	{ "postgresql", "compiled", PLAIN, "(?:evalexpr|deform)_\\d+_\\d+" },
	{ "erlang", "stub", PLAIN, "\\$?(?<name>global::\\w+|\\S+::code(?:Header|Footer))" },
	{ "erlang", "beamasm", PLAIN,
	  "\\$?(?<name>(?:[a-z][\\w@]*|Elixir\\.[\\w.]+|'[^']+'):[a-z'].*/\\d+)(?:-CodeInfoPrologue)?" },

	{ "dotnet", "tier1", PLAIN, DOTNET_METHOD "\\[Optimized(?:Tier1(?:OSR)?)?\\]" },
	{ "dotnet", "instrumented", PLAIN, DOTNET_METHOD "\\[\\w*Instrumented\\w*\\]" },
	{ "dotnet", "tier0", PLAIN, DOTNET_METHOD "\\[(?:QuickJitted|MinOptJitted|Tier0)\\]" },
	{ "dotnet", "precompiled", PLAIN, DOTNET_METHOD "\\[(?:PreJIT|ReadyToRun)\\]" },
	{ "dotnet", "compiled", PLAIN, DOTNET_METHOD "(?:\\[\\w+\\])?" },
	{ "dotnet", "stub", PLAIN, "stub \\w+<.*>" },
	{ "mono", "stub", PLAIN, "(?<name>\\(wrapper [\\w-]+\\) .+?) \\(.*\\)" },
	{ "mono", "compiled", PLAIN, "(?<name>[^\\s:]+(?:, [^\\s:]+)*:[^:(]+) \\(.*\\)" },

	{ "hotspot", "interpreter", PLAIN, "Interpreter" },
	{ "hotspot", "stub", PLAIN,
	  "StubRoutines .*|I2C/C2I adapters.*|(?:MethodHandles )?adapters|[iv]table (?:chunks|stub)|"
	  "(?:Shared|C1|C2) Runtime .*|(?:Deoptimization|Safepoint|UncommonTrap|Exception)Blob|"
	  "InlineCacheBuffer|native signature handlers|jni_fast_Get\\w+|.+ throw_exception" },
	{ "hotspot", "compiled", JAVA,
	  "[\\w.$/\\[\\]]+ (?<name>" JAVA_NAME "\\.[^\\s().]+)\\([^()]*\\)" },
	{ "hotspot", "compiled", JAVA,
	  "L(?<name>[^\\s;]+);(?:::|\\.)(?<member>[^\\s(]+)(?:\\(.*)?" },
	{ "hotspot", "compiled", JAVA,
	  "(?<name>(?:[a-z]\\w*\\.)+[A-Z][\\w$/]*)::(?<member>[^\\s(]+)(?:\\(.*)?" },
};

static GRegex *compile(const char *pattern)
{
	g_autofree char *whole = g_strdup_printf(STEP_LIMIT "^(?:%s)\\z", pattern);

	return g_regex_new(whole, G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
}

static const GRegex *regex_of(size_t form)
{
	static GRegex *compiled[G_N_ELEMENTS(forms)];

	if (g_once_init_enter(&compiled[form]))
		g_once_init_leave(&compiled[form], compile(forms[form].pattern));
	return compiled[form];
}

char *jit_name_with_place(const char *function, const char *file, uint32_t line)
{
	GString *name = g_string_new(function && *function ? function : "(anonymous)");

	if (file && (*file || line))
		g_string_append_printf(name, " %s", file);
	if (file && line)
		g_string_append_printf(name, ":%u", line);
	return g_string_free(name, FALSE);
}

static char *styled(enum name_style style, const char *name, const char *member,
		    const struct jit_name *place)
{
	if (style == WITH_PLACE)
		return jit_name_with_place(name, place->file, place->line);
	if (style == REGEXP)
		return g_strconcat("RegExp:", name, NULL);
	if (style == PLAIN)
		return g_strdup(name);

	g_autofree char *whole = g_strjoin(".", name, member, NULL);

	return java_stable_name(whole);
}

static struct jit_name take_apart(const struct name_form *form, const GMatchInfo *match,
				  const char *raw)
{
	g_autofree char *name = g_match_info_fetch_named(match, "name");
	g_autofree char *member = g_match_info_fetch_named(match, "member");
	g_autofree char *line = g_match_info_fetch_named(match, "line");
	struct jit_name parsed = {
		.file = g_match_info_fetch_named(match, "file"),
		.line = line ? (uint32_t)strtoul(line, NULL, 10) : 0,
		.tier = tier_find(form->runtime, form->tier),
	};

	parsed.function = styled(form->style, name ? name : raw, member, &parsed);
	return parsed;
}

struct jit_name jit_name_parse(const char *raw)
{
	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		g_autoptr(GMatchInfo) match = NULL;

		if (g_regex_match(regex_of(i), raw, 0, &match))
			return take_apart(&forms[i], match, raw);
	}
	return (struct jit_name){ .function = g_strdup(raw), .tier = tier_unknown() };
}

const struct jit_name *jit_name_of(struct jit_code *code)
{
	if (!code->parts.tier)
		code->parts = jit_name_parse(code->name);
	return &code->parts;
}

const struct tier *jit_name_tier(struct jit_code *code)
{
	return jit_name_of(code)->tier;
}

/* The length of "/0x0123", "+0x0123", "$12/0x0123" or "/123456" at the start of the text, or 0. */
static size_t hidden_suffix_length(const char *name, const char *text)
{
	static const char lambda[] = "$$Lambda";
	size_t length = 0;

	if (*text == '$' && text - name >= (ptrdiff_t)strlen(lambda) &&
	    g_str_has_prefix(text - strlen(lambda), lambda))
		return g_ascii_isdigit(text[1]) ? 1 + strspn(text + 1, "0123456789") : 0;
	if ((*text == '/' || *text == '+') && g_ascii_isdigit(text[1]))
		length = 1 + strspn(text + 1, "0123456789abcdefx");
	return text[length] == '.' || !text[length] ? length : 0;
}

char *java_stable_name(const char *name)
{
	GString *stable = g_string_new(NULL);

	for (const char *next = name; *next;) {
		size_t skipped = hidden_suffix_length(name, next);

		if (!skipped)
			g_string_append_c(stable, *next == '/' ? '.' : *next);
		next += MAX(skipped, 1);
	}
	return g_string_free(stable, FALSE);
}

#define V8_BUILTIN_SYMBOL "Builtins_"

char *jit_name_of_symbol(const char *symbol)
{
	if (!symbol || !g_str_has_prefix(symbol, V8_BUILTIN_SYMBOL))
		return NULL;

	const char *name = symbol + strlen(V8_BUILTIN_SYMBOL);

	if (g_str_has_suffix(name, "Handler") && !strchr(name, '_'))
		return g_strdup_printf("BytecodeHandler:%.*s",
				       (int)(strlen(name) - strlen("Handler")), name);
	return g_strconcat("Builtin:", name, NULL);
}
