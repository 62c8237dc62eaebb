#include "user/service/service.h"

#include <fcntl.h>

#include "user/process/cgroup.h"
#include "user/profile/labels.h"
#include "user/service/command_line.h"
#include "user/service/kubernetes.h"

#define UNIT_SUFFIX ".service"
#define FIRST_RETRY_DELAY (50 * MILLISECOND)
#define MAX_RETRY_DELAY (60 * SECOND)

/* These run other people's programs, or have a name that was made up for one run. */
static bool is_foreign_unit(const char *unit)
{
	static const char *const hosts[] = { "user",	"containerd", "docker",	   "crio", "podman",
					     "kubelet", "k3s",	      "k3s-agent", "cron", "crond",
					     "ssh",	"sshd",	      "getty",	   NULL };

	return g_strv_contains(hosts, unit) ||
	       g_regex_match_simple("^run-([upi]\\d+|r[0-9a-f]{32})", unit, 0, 0);
}

/* The instances of a template, such as shop@1, are replicas. */
char *service_of_cgroup(const char *cgroup)
{
	g_auto(GStrv) parts = g_strsplit(cgroup, "/", -1);

	for (guint i = g_strv_length(parts); i-- > 0;) {
		if (!g_str_has_suffix(parts[i], UNIT_SUFFIX))
			continue;

		size_t length = strlen(parts[i]) - strlen(UNIT_SUFFIX);
		g_autofree char *unit = g_strndup(parts[i], MIN(length, strcspn(parts[i], "@")));

		return *unit && !is_foreign_unit(unit) ? g_steal_pointer(&unit) : NULL;
	}
	return NULL;
}

/* Without its version, a jar's releases are one service. */
char *service_of_command(const char *program, const GPtrArray *arguments)
{
	struct script script = command_line_script(program, arguments);

	if (!script.is_certain)
		return NULL;

	g_autofree char *file = g_path_get_basename(script.text);
	g_autoptr(GRegex) archive =
		g_regex_new("(?<=.)(-\\d[\\w.+-]*)?\\.(jar|war|dll|exe)$", G_REGEX_RAW, 0, NULL);

	return g_regex_replace_literal(archive, file, -1, 0, "", 0, NULL);
}

static char *executable_of(struct process *process)
{
	autoclose int directory = process_open_proc(process, ".", O_PATH);
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d/exe", directory);

	return directory < 0 ? NULL : executable_name(link);
}

static char *program_of(struct process *process, const char *executable)
{
	if (!executable || !is_launcher(executable))
		return NULL;

	g_autoptr(GPtrArray) arguments =
		command_line_read(process_open_proc(process, "cmdline", O_RDONLY));

	return service_of_command(executable, arguments);
}

static void set_name(struct service *service, const char *name)
{
	g_autofree char *start = g_strndup(name, MAX_SERVICE_NAME);

	g_free(service->name);
	service->name = start && *g_strstrip(start) ? g_utf8_make_valid(start, -1) : NULL;
}

static void find(struct service *service, struct process *process, const char *fallback)
{
	g_autofree char *own = process_getenv(process, "OTEL_SERVICE_NAME");
	g_autofree char *executable = executable_of(process);
	g_autofree char *unit = service_of_cgroup(process->cgroup);
	g_autofree char *program = unit ? NULL : program_of(process, executable);
	g_autoptr(GTree) labels = labels_new();

	set_name(service, own);
	if (!service->name)
		set_name(service, fallback);
	service->is_own_name = service->name;
	if (!service->name)
		set_name(service, unit ?: program);
	labels_set(labels, LABEL_EXECUTABLE, executable);
	service->labels = labels_joined(labels);
	service->container = container_id_in(process->cgroup);
	service->version++;
}

/* The kubelet names a node after its host unless it is told otherwise. */
static void set_node(GTree *labels)
{
	g_autofree char *host = g_ascii_strdown(g_get_host_name(), -1);

	labels_set(labels, LABEL_NODE, g_getenv("NODE_NAME") ?: host);
}

/* The kubelet makes a log's link only after it has started the container. */
static void find_pod(struct service *service, uint64_t now)
{
	g_autoptr(GTree) labels = labels_split(service->labels);

	if (!kubernetes_name_container(CONTAINER_LOGS, service->container, labels)) {
		service->retry_delay =
			CLAMP(2 * service->retry_delay, FIRST_RETRY_DELAY, MAX_RETRY_DELAY);
		service->retry_at = now + service->retry_delay;
		return;
	}

	g_autofree char *name = g_strconcat(g_tree_lookup(labels, LABEL_NAMESPACE), "/",
					    g_tree_lookup(labels, LABEL_CONTAINER), NULL);

	if (!service->is_own_name)
		set_name(service, name);
	set_node(labels);
	g_free(service->labels);
	service->labels = labels_joined(labels);
	service->retry_at = 0;
	service->version++;
}

void service_update(struct service *service, struct process *process, const char *fallback,
		    uint64_t now, bool is_in_exec)
{
	/* What was read during an exec lacks the arguments and the environment. */
	if (service->is_early && !is_in_exec)
		service_clear(service);
	if (!service->labels)
		service->is_early = is_in_exec;
	if (service->retry_at && now >= service->retry_at)
		find_pod(service, now);
	if (service->labels || !process->cgroup)
		return;
	find(service, process, fallback);

	g_autofree char *pod = pod_uid_in(process->cgroup);

	if (pod && service->container)
		find_pod(service, now);
}

void service_clear(struct service *service)
{
	g_free(service->name);
	g_free(service->labels);
	g_free(service->container);
	*service = (struct service){ .version = service->version + 1 };
}
