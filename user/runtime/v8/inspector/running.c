#include "user/runtime/v8/inspector/running.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>

#include "user/process/mappings.h"
#include "user/process/proc_files.h"
#include "user/runtime/v8/inspector/port_helper.h"

#define DEFAULT_PORT 9229
#define CALM_LOOKS 50
#define MAX_LOOKS 500
#define LOOK_INTERVAL_US 1000
#define NODE_HANDLER "StartIoThreadWakeup"
#define START_INSTEAD "; start it with jitprof -e heap -- COMMAND instead"

static void read_address(const char *value, struct inspector_options *options)
{
	static const char *const loopback[] = { "127.0.0.1", "localhost", "[::1]", NULL };
	const char *colon = strrchr(value, ':');
	guint64 port;
	bool has_port = g_ascii_string_to_unsigned(colon ? colon + 1 : value, 10, 0, UINT16_MAX,
						   &port, NULL);
	g_autofree char *host =
		has_port ? g_strndup(value, colon ? (size_t)(colon - value) : 0) : g_strdup(value);

	if (has_port)
		options->port = (uint16_t)port;
	if (*host)
		options->is_public = !g_strv_contains(loopback, host);
}

struct inspector_options inspector_options_parse(const char *words, size_t size)
{
	static const char *const with_address[] = { "--inspect",      "--inspect-brk",
						    "--inspect-wait", "--inspect-port",
						    "--debug-port",   NULL };
	struct inspector_options options = { .port = DEFAULT_PORT };
	g_autoptr(GString) text = g_string_new_len(words, (gssize)size);
	char *rest = NULL;

	for (size_t i = 0; i < size; i++) {
		if (!words[i] || words[i] == '"')
			text->str[i] = ' ';
	}
	for (char *name = strtok_r(text->str, " ", &rest); name;
	     name = strtok_r(NULL, " ", &rest)) {
		char *value = strchr(name, '=');

		if (value)
			*value++ = '\0';
		g_strdelimit(name, "_", '-');
		options.is_forbidden |=
			!strcmp(name, "--permission") || !strcmp(name, "--experimental-permission");

		bool has_address = g_strv_contains(with_address, name);
		bool is_publishing = !strcmp(name, "--inspect-publish-uid");

		if (!value && (is_publishing || (has_address && g_str_has_suffix(name, "-port"))))
			value = strtok_r(NULL, " ", &rest);
		if (value && has_address)
			read_address(value, &options);
		if (value && is_publishing)
			options.hides_address = !strstr(value, "http");
	}
	return options;
}

static struct inspector_options read_options(struct process *process)
{
	g_autofree char *variable = process_getenv(process, "NODE_OPTIONS");
	g_autoptr(GString) arguments = proc_read(process_open_proc(process, "cmdline", O_RDONLY));
	g_autoptr(GString) words = g_string_new(variable);

	g_string_append_c(words, ' ');
	if (arguments)
		g_string_append_len(words, arguments->str, (gssize)arguments->len);
	return inspector_options_parse(words->str, words->len);
}

/* A cluster's primary passes the signal on to all of its workers. */
static bool has_cluster_workers(uint32_t pid)
{
	static const char variable[] = "NODE_UNIQUE_ID=";
	g_autoptr(GArray) root = g_array_new(FALSE, FALSE, sizeof(pid));
	g_autoptr(GArray) family = proc_with_descendants(g_array_append_val(root, pid));

	for (guint i = 1; i < family->len; i++) {
		uint32_t child = g_array_index(family, uint32_t, i);
		struct proc_stat stat;

		if (!proc_read_stat(child, &stat) || stat.parent_pid != pid)
			continue;

		g_autoptr(GString) variables = proc_read(proc_open(child, "environ", O_RDONLY));

		if (variables && memmem(variables->str, variables->len, variable, strlen(variable)))
			return true;
	}
	return false;
}

/* A stripped Node has no name for its handler, but only libuv's is installed with SA_RESTART. */
static bool is_inspectors(const struct heap_request *request, struct signal_action action)
{
	struct mapping *mapping =
		address_space_find(&request->process->space, action.handler, UINT64_MAX);
	struct native_symbol symbol = { 0 };
	uint64_t address;

	if (!mapping || mapping->file != request->file || (action.flags & SA_RESTART) ||
	    !mapping_file_address(mapping, action.handler, &address))
		return false;
	native_names_find(mapping->file->names, address, &symbol);

	g_autofree char *name = symbol.name;

	return !name || strstr(name, NODE_HANDLER);
}

/* One look would not do for a program that goes in and out of such a call. */
static bool await_calm(int proc_fd)
{
	int calm_looks = 0;

	for (int i = 0; i < MAX_LOOKS && calm_looks < CALM_LOOKS; i++) {
		g_usleep(LOOK_INTERVAL_US);
		calm_looks = main_thread_is_calm(proc_fd) ? calm_looks + 1 : 0;
	}
	return calm_looks == CALM_LOOKS;
}

static const char *why_not_signal(const struct heap_request *request, int proc_fd,
				  struct inspector_options options)
{
	struct signal_action action;
	struct proc_stat stat;

	if (options.is_public)
		return "its options would open the inspector's port to other hosts" START_INSTEAD;
	if (!proc_read_stat(request->process->pid, &stat) || g_ascii_tolower(stat.state) == 't')
		return "it is stopped";
	if (has_cluster_workers(request->process->pid))
		return "it is a cluster's primary, which would pass SIGUSR1 on to all of its workers" START_INSTEAD;
	if (!await_calm(proc_fd))
		return IN_CALL_TEXT START_INSTEAD;
	if (!request->read_user_signal(request, &action))
		return "the kernel did not tell what SIGUSR1 would do to it" START_INSTEAD;
	if (action.handler == (uintptr_t)SIG_DFL || action.handler == (uintptr_t)SIG_IGN)
		return "SIGUSR1 would not open its inspector, as under --disable-sigusr1" START_INSTEAD;
	if (!is_inspectors(request, action))
		return "it has its own handler for SIGUSR1, which would otherwise open its inspector" START_INSTEAD;
	return NULL;
}

static const char *complete_plan(const struct heap_request *request, struct port_plan *plan)
{
	struct inspector_options options = read_options(request->process);
	bool is_port_taken = false;

	if (plan->pid_fd < 0 || plan->proc_fd < 0)
		return "it has gone, or may not be looked into";
	if (options.is_forbidden)
		return "its permission model forbids the inspector";
	if (options.hides_address)
		return "--inspect-publish-uid hides its inspector's address" START_INSTEAD;
	plan->port = options.port;
	for (size_t i = 0; i < plan->earlier_count; i++) {
		if (plan->earlier[i].port != plan->port)
			continue;
		is_port_taken = true;
		if (process_has_socket(plan->proc_fd, plan->earlier[i].inode))
			plan->open_port = &plan->earlier[i];
	}
	if (plan->open_port)
		return NULL;
	if (is_port_taken)
		return "another process has the port that its inspector would listen on; close that, or give this Node --inspect-port=0";
	return why_not_signal(request, plan->proc_fd, options);
}

int connect_to_running(const struct heap_request *request, const char *secret, GError **error)
{
	/* The second fails unless the pid is still that of the same program. */
	autoclose int pid_fd = pidfd_open((pid_t)request->process->pid, 0);
	autoclose int proc_fd = process_open_proc(request->process, ".", O_PATH | O_DIRECTORY);
	struct port_plan plan = { .pid_fd = pid_fd, .proc_fd = proc_fd, .secret = secret };
	g_autofree struct tcp_socket *earlier = tcp_list_listening(proc_fd, &plan.earlier_count);

	plan.earlier = earlier;

	const char *obstacle = complete_plan(request, &plan);

	if (!obstacle)
		return port_helper_run(&plan, error);
	fail(error, "%s", obstacle);
	return -1;
}
