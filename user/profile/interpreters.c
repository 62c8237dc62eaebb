#include "user/profile/interpreters.h"

static const struct interpreter interpreters[] = {
	{
		.runtime = "cpython",
		.language = "Python",
		.loops = { "_PyEval_EvalFrameDefault", "PyEval_EvalFrameEx" },
		.entries = { "PyEval_EvalCode", "_PyEval_Vector", "_PyFunction_Vectorcall" },
	},
	{
		.runtime = "pypy",
		.language = "Python",
		.entries = { "pypy_main_startup" },
		.files = { "libpypy" },
	},
	{
		.runtime = "ruby",
		.language = "Ruby",
		.loops = { "vm_exec_core" },
		.entries = { "rb_vm_exec" },
	},
	{
		.runtime = "php",
		.language = "PHP",
		.loops = { "execute_ex" },
		.entries = { "zend_execute", "zend_call_function" },
	},
	{
		.runtime = "luajit",
		.language = "Lua",
		.loops = { "luaV_execute" },
		.entries = { "lua_pcall", "lua_pcallk", "lua_call", "lua_callk", "lua_resume" },
		.files = { "liblua", "luajit", "lua5" },
	},
	{
		.runtime = "jsc",
		.language = "JavaScript",
		.loops = { INTERPRETED_NAME },
	},
	{
		.runtime = "v8",
		.language = "JavaScript",
		/* No loop: it is also the leaf while it builds a frame, below named callers. */
		.entries = { "Builtin:InterpreterEntryTrampoline" },
		.needs_whole_switch = true,
	},
	{
		.runtime = "",
		.language = "Perl",
		.loops = { "Perl_runops_standard" },
		.entries = { "perl_run", "Perl_call_sv" },
	},
	{
		.runtime = "",
		.language = "Tcl",
		.entries = { "TclNRRunCallbacks" },
	},
	{
		.runtime = "",
		.language = "R",
		.entries = { "Rf_eval" },
	},
};

G_STATIC_ASSERT(G_N_ELEMENTS(interpreters) == INTERPRETER_COUNT);

const struct interpreter *interpreter_at(size_t index)
{
	return &interpreters[index];
}

/* A compiler names the parts that it splits off a function NAME.cold, NAME.lto_priv.0 and so on. */
static bool is_among(const char *const *names, const char *function)
{
	for (; *names; names++) {
		if (**names != *function)
			continue;

		size_t length = strlen(*names);

		if (!strncmp(function, *names, length) &&
		    (!function[length] || function[length] == '.'))
			return true;
	}
	return false;
}

static bool starts_with_any(const char *const *prefixes, const char *text)
{
	while (*prefixes && (**prefixes != *text || !g_str_has_prefix(text, *prefixes)))
		prefixes++;
	return *prefixes;
}

struct interpreter_part interpreter_part_of(const struct module *module, const char *function)
{
	const char *slash = strrchr(module->name, '/');

	for (uint8_t i = 0; i < INTERPRETER_COUNT; i++) {
		const struct interpreter *interpreter = &interpreters[i];

		if (is_among(interpreter->loops, function))
			return (struct interpreter_part){ .role = ROLE_LOOP, .interpreter = i };
		if (is_among(interpreter->entries, function) ||
		    (slash && starts_with_any(interpreter->files, slash + 1)))
			return (struct interpreter_part){ .role = ROLE_ENTRY, .interpreter = i };
	}
	return (struct interpreter_part){ .role = ROLE_NONE };
}
