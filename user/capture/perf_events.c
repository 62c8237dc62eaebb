#include "user/capture/perf_events.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/capture/host_checks.h"

int perf_event_open_on_cpu(struct perf_event_attr *attributes, int cpu)
{
	attributes->size = sizeof(*attributes);
	return (int)syscall(SYS_perf_event_open, attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_event_open_sampling(const struct perf_event_spec *spec, int cpu)
{
	struct perf_event_attr attributes = {
		.type = spec->type,
		.config = spec->config,
		.sample_freq = spec->frequency,
		/* Without it the kernel gives a software event's samples no weight of their own. */
		.sample_type = PERF_SAMPLE_PERIOD,
		.freq = 1,
		.disabled = 1,
	};

	if (spec->takes_every_event) {
		attributes.freq = 0;
		attributes.sample_period = 1;
	}
	return perf_event_open_on_cpu(&attributes, cpu);
}

/* Levels above 2 are the distributions' own: Debian's default is 3, and Ubuntu's 4. */
static bool explain_refusal(GError **error)
{
	int level = (int)read_kernel_setting("perf_event_paranoid");

	if (level <= 2 || has_capability(CAP_SYS_ADMIN))
		return fail(
			error,
			"perf events are not allowed, though the capabilities are enough; look for a denial by SELinux or AppArmor in the audit log");
	return fail(
		error,
		"kernel.perf_event_paranoid is %d, at which %s's kernels take CAP_SYS_ADMIN for perf events, and not CAP_PERFMON; run with sudo or CAP_SYS_ADMIN, or set it to 2",
		level, level == 3 ? "Debian" : "Ubuntu");
}

bool perf_event_explain(const struct perf_event_spec *spec, int number, GError **error)
{
	int64_t max_rate = read_kernel_setting("perf_event_max_sample_rate");

	if (number == EACCES || number == EPERM)
		return explain_refusal(error);
	if (number == EINVAL && max_rate > 0 && spec->frequency > max_rate)
		return fail(
			error,
			"%u Hz is above kernel.perf_event_max_sample_rate; use -F %" G_GINT64_FORMAT
			" or less",
			spec->frequency, max_rate);
	if (number == ENOENT || number == EOPNOTSUPP)
		return fail(error, "this machine cannot count %s, as is common in a VM; use -e cpu",
			    spec->name);
	return fail(error, "cannot open the perf event %s: %s", spec->name, g_strerror(number));
}
