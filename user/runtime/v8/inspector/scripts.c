#include "user/runtime/v8/inspector/scripts.h"

#include <json.h>

#include "resolve/base/embed.h"

#define SCRIPTS "user/runtime/v8/inspector/script/"

EMBED(node_main_script, SCRIPTS, "main.js");
EMBED(node_worker_script, SCRIPTS, "worker.js");
EMBED(node_closing_script, SCRIPTS, "close_port.js");

/* The inspector offers `require` only during a request, and not at all while Node is starting. */
static char *call_module(const char *source, const char *argument)
{
	return g_strdup_printf(
		"((module, require) => {\n%s\nreturn module.exports;\n})({}, typeof require === 'function' && require)(%s)\n",
		source, argument);
}

char *script_for_start(const char *path, uint16_t port, const char *secret)
{
	json_object *settings = json_object_new_object();

	json_object_object_add(settings, "workerSource",
			       json_object_new_string(node_worker_script));
	json_object_object_add(settings, "address",
			       path ? json_object_new_string(path) : json_object_new_int(port));
	json_object_object_add(settings, "secret", json_object_new_string(secret));

	char *script = call_module(node_main_script, json_object_to_json_string(settings));

	json_object_put(settings);
	return script;
}

char *script_for_closing_port(void)
{
	return call_module(node_closing_script, "");
}
