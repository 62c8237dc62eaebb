#include "user/capture/kernel_features.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "user/capture/kernel_symbols.h"

#define SET_REGISTER(number, value)                                                                \
	{                                                                                          \
		.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = (number), .imm = (value)           \
	}
#define EXIT                                                                                       \
	{                                                                                          \
		.code = BPF_JMP | BPF_EXIT                                                         \
	}

static const struct kernel_need common_needs[] = {
	{ "bpf_ringbuf_output", "BPF ring buffers", "5.10" },
	{ "bpf_prog_test_run_raw_tp", "BPF_PROG_TEST_RUN for raw tracepoints", "5.10" },
	{ 0 },
};

static bool can_load(const struct bpf_insn *instructions, size_t count)
{
	autoclose int fd = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "Dual MIT/GPL",
					 instructions, count, NULL);

	return fd >= 0;
}

static bool has_helper(enum bpf_func_id helper)
{
	return libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, helper, NULL) > 0;
}

static bool allocates_in_samplers(void)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_NO_PREALLOC);
	autoclose int map = bpf_map_create(BPF_MAP_TYPE_HASH, NULL, sizeof(uint32_t),
					   sizeof(uint32_t), 1, &options);
	const struct bpf_insn use_map[] = {
		{ .code = BPF_LD | BPF_DW, .src_reg = BPF_PSEUDO_MAP_FD, .imm = map },
		{ 0 },
		SET_REGISTER(BPF_REG_0, 0),
		EXIT,
	};

	return can_load(use_map, G_N_ELEMENTS(use_map));
}

/* libbpf lifts the limit altogether where it is needed, but that takes CAP_SYS_RESOURCE. */
static void raise_locked_memory_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_MEMLOCK, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_MEMLOCK, &limit);
	}
}

struct kernel_features probe_kernel_features(void)
{
	raise_locked_memory_limit();
	return (struct kernel_features){
		.has_task_helpers = has_helper(BPF_FUNC_get_current_task_btf) &&
				    has_helper(BPF_FUNC_task_pt_regs),
		.has_snprintf = has_helper(BPF_FUNC_snprintf),
		.allocates_in_samplers = allocates_in_samplers(),
	};
}

/* Lockdown hides the helper that reads kernel memory. Its own file is seldom in a container. */
static bool is_locked_down(void)
{
	static const struct bpf_insn do_nothing[] = { SET_REGISTER(BPF_REG_0, 0), EXIT };
	static const struct bpf_insn read_no_bytes[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X,
		  .dst_reg = BPF_REG_1,
		  .src_reg = BPF_REG_10 },
		{ .code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8 },
		{ .code = BPF_ST | BPF_MEM | BPF_DW, .dst_reg = BPF_REG_1 },
		SET_REGISTER(BPF_REG_2, 0),
		SET_REGISTER(BPF_REG_3, 0),
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
		SET_REGISTER(BPF_REG_0, 0),
		EXIT,
	};

	return can_load(do_nothing, G_N_ELEMENTS(do_nothing)) &&
	       !can_load(read_no_bytes, G_N_ELEMENTS(read_no_bytes));
}

static bool is_short_of_locked_memory(const struct kernel_symbols *symbols)
{
	struct rlimit limit;

	return kernel_symbol_named(symbols, "bpf_map_charge_init") &&
	       !getrlimit(RLIMIT_MEMLOCK, &limit) && limit.rlim_cur != RLIM_INFINITY;
}

static bool check_needs(const struct kernel_symbols *symbols, const char *subject,
			const struct kernel_need *needs, GError **error)
{
	struct utsname host;

	uname(&host);
	for (const struct kernel_need *need = needs; symbols->sorted->len && need && need->function;
	     need++) {
		if (!kernel_symbol_named(symbols, need->function))
			return fail(error,
				    "%s needs %s, which Linux %s lacks; upgrade to %s or later",
				    subject, need->feature, host.release, need->since);
	}
	return true;
}

bool explain_load_failure(int number, const char *event, const struct kernel_need *needs,
			  GError **error)
{
	autofree_symbols struct kernel_symbols symbols = kernel_symbols_read(KALLSYMS_PATH);
	g_autofree char *option = g_strconcat("-e ", event, NULL);
	struct utsname host;

	uname(&host);
	if (!check_needs(&symbols, "sampling", common_needs, error))
		return false;
	if (is_locked_down())
		return fail(
			error,
			"kernel lockdown keeps BPF from reading kernel memory; boot with lockdown=integrity in place of confidentiality");
	if (!check_needs(&symbols, option, needs, error))
		return false;
	if (number == EPERM && is_short_of_locked_memory(&symbols))
		return fail(error, LOCKED_MEMORY_TEXT);
	if (number == EPERM)
		return fail(
			error,
			"loading BPF programs is not allowed, though the capabilities are enough; look for a denial by SELinux or AppArmor in the audit log");
	return fail(error,
		    "Linux %s rejected the BPF program: %s; --verbose shows the verifier's log",
		    host.release, g_strerror(number));
}
