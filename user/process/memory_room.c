#include "user/process/memory_room.h"

#include <fcntl.h>

#include "user/process/proc_files.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

struct cgroup_version {
	const char *line_pattern; /* finds the path in /proc/PID/cgroup */
	const char *mount;
	const char *limits[2];
	const char *usage;
	const char *reclaimable; /* a line of memory.stat */
};

static const struct cgroup_version versions[] = {
	{ .line_pattern = "^0::(.*)$",
	  .mount = CGROUP_MOUNT,
	  .limits = { "memory.max", "memory.high" },
	  .usage = "memory.current",
	  .reclaimable = "\ninactive_file " },
	{ .line_pattern = "^\\d+:memory:(.*)$",
	  .mount = CGROUP_MOUNT "/memory",
	  .limits = { "memory.limit_in_bytes" },
	  .usage = "memory.usage_in_bytes",
	  .reclaimable = "\ntotal_inactive_file " },
};

static uint64_t read_number(const char *directory, const char *name, const char *label,
			    uint64_t if_absent)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	g_autoptr(GString) text = proc_read(open(path, O_RDONLY | O_CLOEXEC));
	const char *found = text ? strstr(text->str, label) : NULL;
	char *end;

	if (!found)
		return if_absent;

	uint64_t number = g_ascii_strtoull(found + strlen(label), &end, 10);

	return end == found + strlen(label) ? if_absent : number;
}

static uint64_t room_in_cgroup(const struct cgroup_version *version, const char *directory)
{
	uint64_t limit = UINT64_MAX;
	uint64_t used = read_number(directory, version->usage, "", 0);

	for (size_t i = 0; i < G_N_ELEMENTS(version->limits) && version->limits[i]; i++)
		limit = MIN(limit, read_number(directory, version->limits[i], "", UINT64_MAX));
	used -= MIN(used, read_number(directory, "memory.stat", version->reclaimable, 0));
	return limit - MIN(limit, used);
}

/* Any cgroup up to the root may have the tightest limit. */
static uint64_t room_in_hierarchy(const struct cgroup_version *version, const char *cgroups)
{
	g_autoptr(GRegex) line =
		g_regex_new(version->line_pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	uint64_t room = UINT64_MAX;

	if (!g_regex_match(line, cgroups, 0, &match))
		return room;

	g_autofree char *path = g_match_info_fetch(match, 1);

	for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
		*end = '\0';

		g_autofree char *directory = g_strconcat(version->mount, path, NULL);

		room = MIN(room, room_in_cgroup(version, directory));
	}
	return room;
}

uint64_t process_memory_room(struct process *process)
{
	g_autoptr(GString) cgroups = proc_read(process_open_proc(process, "cgroup", O_RDONLY));
	uint64_t room = read_number("/proc", "meminfo", "MemAvailable:", 0) * KIB;

	if (!cgroups)
		return 0;
	for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
		room = MIN(room, room_in_hierarchy(&versions[i], cgroups->str));
	return room;
}
