#include "user/capture/perf_events.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/capture/host_checks.h"

static const struct perf_event_kind kinds[] = {
	{ "cpu", MODE_PERF_EVENT, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "wall", MODE_WALL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "alloc", MODE_ALLOCATIONS, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "cpu-clock", MODE_PERF_EVENT, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "page-faults", MODE_PERF_EVENT, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "minor-faults", MODE_PERF_EVENT, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "major-faults", MODE_PERF_EVENT, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "context-switches", MODE_PERF_EVENT, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cpu-migrations", MODE_PERF_EVENT, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "cycles", MODE_PERF_EVENT, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", MODE_PERF_EVENT, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "cache-references", MODE_PERF_EVENT, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", MODE_PERF_EVENT, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "branches", MODE_PERF_EVENT, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", MODE_PERF_EVENT, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
};

const struct perf_event_kind *perf_event_kind_find(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		if (!strcmp(kinds[i].name, name))
			return &kinds[i];
	}
	return NULL;
}

char *perf_event_kind_names(void)
{
	GString *names = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "", kinds[i].name);
	return g_string_free(names, FALSE);
}

bool perf_event_kind_is_clock(const struct perf_event_kind *kind)
{
	return kind->type == PERF_TYPE_SOFTWARE && kind->config == PERF_COUNT_SW_CPU_CLOCK;
}

bool perf_event_kind_is_thinned(const struct perf_event_kind *kind)
{
	return kind->type == PERF_TYPE_SOFTWARE && !perf_event_kind_is_clock(kind);
}

int perf_event_open_on_cpu(struct perf_event_attr *attributes, int cpu)
{
	attributes->size = sizeof(*attributes);
	return (int)syscall(SYS_perf_event_open, attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_event_open_sampling(const struct perf_event_kind *kind, uint32_t frequency, int cpu)
{
	struct perf_event_attr attributes = {
		.type = kind->type,
		.config = kind->config,
		.sample_freq = frequency,
		/* Without it the kernel gives a software event's samples no weight of their own. */
		.sample_type = PERF_SAMPLE_PERIOD,
		.freq = 1,
		.disabled = 1,
	};

	if (perf_event_kind_is_thinned(kind)) {
		attributes.freq = 0;
		attributes.sample_period = 1;
	}
	return perf_event_open_on_cpu(&attributes, cpu);
}

bool perf_event_explain(const struct perf_event_kind *kind, uint32_t frequency, int number,
			GError **error)
{
	int64_t max_rate = read_kernel_setting("perf_event_max_sample_rate");

	if (number == EACCES || number == EPERM)
		return fail(
			error,
			"perf events are not allowed (kernel.perf_event_paranoid is %" G_GINT64_FORMAT
			"); run with sudo or CAP_SYS_ADMIN",
			read_kernel_setting("perf_event_paranoid"));
	if (number == EINVAL && max_rate > 0 && frequency > max_rate)
		return fail(
			error,
			"%u Hz is above kernel.perf_event_max_sample_rate; use -F %" G_GINT64_FORMAT
			" or less",
			frequency, max_rate);
	if (number == ENOENT || number == EOPNOTSUPP)
		return fail(error, "this machine cannot count %s, as is common in a VM; use -e cpu",
			    kind->name);
	return fail(error, "cannot open the perf event %s: %s", kind->name, g_strerror(number));
}
