/* jitprof doctor: what stands between this host, or one process, and a good profile. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "resolve/base/printable.h"
#include "user/capture/host_checks.h"
#include "user/cli/commands.h"
#include "user/cli/messages.h"
#include "user/process/attach.h"
#include "user/process/jit/table_search.h"
#include "user/process/program_name.h"
#include "user/runtime/registry.h"
#include "user/runtime/runtime_set.h"

G_GNUC_PRINTF(2, 3) static void print_row(const char *label, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *safe = printable_vprintf(format, arguments);

	va_end(arguments);
	printf("%-14s%s\n", label, safe);
}

static bool print_check(const char *label, bool passed, GError **error, const char *finding)
{
	if (passed)
		print_row(label, "ok: %s", finding);
	else
		print_row(label, "PROBLEM: %s", (*error)->message);
	g_clear_error(error);
	return passed;
}

static bool examine_host(struct options *options)
{
	GError *error = NULL;
	struct utsname host;

	uname(&host);

	g_autofree char *kernel = g_strdup_printf("Linux %s, with BTF", host.release);
	bool is_ready = print_check("kernel", check_kernel_types(&error), &error, kernel);

	if (kernel_warning())
		print_row("", "warning: %s", kernel_warning());
	is_ready &= print_check("privileges", check_privileges(&error), &error, "enough to sample");
	if (is_ready) {
		options->record.capture.frequency = 1;
		is_ready = print_check("sampler", recorder_can_start(&options->record, &error),
				       &error, "the BPF program loads, and perf events open");
	}
	print_row("kernel names", "%s",
		  shows_kernel_addresses(KALLSYMS_PATH) ? "ok" : "hidden; " HIDDEN_KERNEL_ADVICE);
	return is_ready;
}

static void print_tables(struct process *process)
{
	static const char *const labels[] = { [TABLE_BY_CONTENT] = "table",
					      [TABLE_PERF_MAP] = "perf map",
					      [TABLE_JITDUMP] = "jitdump",
					      [TABLE_ORC] = "ORC table" };
	bool has[G_N_ELEMENTS(labels)] = { false };

	for (size_t i = 0; i < jit_tables_count(process); i++) {
		const struct live_table *live = jit_tables_at(process, i);
		const struct table_status *status = code_table_status(live->table);

		has[status->format] = true;
		print_row(labels[status->format], "%s: %" PRIu64 " entries, %" PRIu64 " skipped",
			  live->path, status->entries, status->skipped);
	}
	if (!has[TABLE_PERF_MAP]) {
		g_auto(GStrv) paths = perf_map_paths(process);
		g_autofree char *list = g_strjoinv(", ", paths);

		print_row(labels[TABLE_PERF_MAP], "none; looked inside the process's root for %s",
			  list);
	}
	if (!has[TABLE_JITDUMP])
		print_row(labels[TABLE_JITDUMP], "none; looked among its %zu executable mappings",
			  address_space_count(&process->space));
}

static void print_advice(struct process *process, const struct runtime_set *runtimes)
{
	g_autofree char *advice = runtime_set_advise(runtimes, process);

	if (runtime_set_reads_names(runtimes))
		print_row("names", "ok: read from the process's memory, with no switch");
	else if (advice)
		print_row("hint", "%s", advice);
	else if (jit_tables_count(process))
		print_row("names", "from its tables");
	else if (is_jit_process(runtimes, process))
		print_row("hint", "%s", UNKNOWN_RUNTIME_ADVICE);
	else
		print_row("names", "from ELF symbols: it has no generated code");
}

static void print_precision(const struct runtime_set *runtimes)
{
	const struct runtime *runtime = runtime_set_main(runtimes);

	if (!runtime_set_reads_names(runtimes) || !runtime->is_precise)
		return;
	if (runtime->is_precise(runtimes->instances[0].state))
		print_row("inlining",
			  "ok: it records what it inlines in the code that it compiles");
	else
		print_row("inlining", "compiled leaves show as [inlined]; %s",
			  runtime->precision_switch);
}

static bool examine_process(struct process *process)
{
	struct runtime_set runtimes = { 0 };
	char name[PROGRAM_NAME_SIZE] = "";

	putchar('\n');
	if (!process_identify(process)) {
		print_row("process", "PROBLEM: no such process: pid %u", process->pid);
		return false;
	}
	process_attach(process);
	runtime_set_detect(&runtimes, process);
	jit_tables_search(process, REFRESH_LAST);
	jit_tables_refresh(process, REFRESH_LAST);
	jit_tables_warn(process);
	program_name_update(process, process->facts.name, name);
	print_row("process", "%s, pid %u (%u in its own namespace), uid %u", name, process->pid,
		  process->facts.inner_pid, process->facts.uid);

	bool is_readable = address_space_count(&process->space);

	if (is_readable) {
		print_row("runtime", "%s",
			  runtimes.count ? runtime_set_main(&runtimes)->name : "none known");
		print_tables(process);
		print_advice(process, &runtimes);
		print_precision(&runtimes);
	} else if (!process->warnings->len) {
		print_row("warning",
			  "it has no mappings: a kernel thread, or a process that has exited");
	}
	for (guint i = 0; i < process->warnings->len; i++)
		print_row("warning", "%s", (const char *)process->warnings->pdata[i]);
	runtime_set_clear(&runtimes);
	return is_readable;
}

int doctor_command(struct options *options)
{
	if (options->operands->len || options->command) {
		say("doctor takes only -p PID; see jitprof doctor --help");
		return EXIT_USAGE;
	}

	struct process_caches *caches = process_caches_new(runtime_directory_variables());
	bool is_ready = examine_host(options);

	for (guint i = 0; i < options->pids->len; i++) {
		struct process *process =
			process_new(g_array_index(options->pids, uint32_t, i), caches);

		is_ready &= examine_process(process);
		process_unref(process);
	}
	process_caches_free(caches);
	return is_ready ? EXIT_SUCCESS : EXIT_FAILURE;
}
