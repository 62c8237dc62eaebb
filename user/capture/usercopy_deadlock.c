#include "user/capture/usercopy_deadlock.h"

#include <sys/utsname.h>

#include "user/arch/field_loads.h"
#include "user/capture/host_checks.h"

#define MAX_FUNCTION_WORDS 1024

/* The compiler may inline these in each other, or split them into NAME.part.0 and more. */
static bool is_part_of_check(const struct kernel_symbol *symbol)
{
	return !*symbol->module && (g_str_has_prefix(symbol->name, "__check_object_size") ||
				    g_str_has_prefix(symbol->name, "check_non_stack_object") ||
				    g_str_has_prefix(symbol->name, "check_heap_object"));
}

static bool looks_at_page_faults(const struct kernel_symbols *symbols,
				 const struct kernel_symbol *function,
				 const struct kernel_memory *memory)
{
	uint64_t code[MAX_FUNCTION_WORDS] = { 0 };
	size_t size = MIN(kernel_symbol_end(symbols, function) - function->address, sizeof(code));

	for (size_t i = 0; i * sizeof(*code) < size; i++)
		code[i] = memory->read_word(memory->context, function->address + i * sizeof(*code));
	return memory->pagefault_disabled_offset &&
	       code_loads_field((const uint8_t *)code, size, memory->pagefault_disabled_offset);
}

/* hardened_usercopy=off turns on this static key, which starts with its count. */
static bool is_check_bypassed(const struct kernel_symbols *symbols,
			      const struct kernel_memory *memory)
{
	const struct kernel_symbol *key = kernel_symbol_named(symbols, "bypass_usercopy_checks");

	return key && (int32_t)memory->read_word(memory->context, key->address) > 0;
}

enum usercopy_verdict judge_usercopy(const struct kernel_symbols *symbols,
				     const struct kernel_memory *memory)
{
	const struct kernel_symbol *check = kernel_symbol_named(symbols, "__check_object_size");
	const struct kernel_symbol *lookup = kernel_symbol_named(symbols, "find_vmap_area");

	if (!symbols->sorted->len)
		return USERCOPY_IS_HIDDEN;
	/* The lookup was static until the check began to call it. */
	if (!check || !lookup || lookup->type != 'T')
		return USERCOPY_IS_SAFE;
	if (!check->address)
		return USERCOPY_IS_HIDDEN;
	for (guint i = 0; i < symbols->sorted->len; i++) {
		const struct kernel_symbol *symbol =
			&g_array_index(symbols->sorted, struct kernel_symbol, i);

		if (is_part_of_check(symbol) && looks_at_page_faults(symbols, symbol, memory))
			return USERCOPY_IS_SAFE;
	}
	return is_check_bypassed(symbols, memory) ? USERCOPY_IS_SAFE : USERCOPY_CAN_DEADLOCK;
}

bool check_usercopy(struct kernel_symbols *symbols, const struct kernel_memory *memory,
		    GError **error)
{
	struct utsname host;

	uname(&host);
	if (is_released_with_usercopy_fix(host.release, host.version))
		return true;
	*symbols = kernel_symbols_read(KALLSYMS_PATH);

	enum usercopy_verdict verdict = judge_usercopy(symbols, memory);

	if (verdict == USERCOPY_CAN_DEADLOCK)
		return fail(
			error,
			"Linux %s can deadlock when BPF reads a stack; upgrade to a kernel with the fix of 6.1.36 and 6.4, or boot with hardened_usercopy=off",
			host.release);
	if (verdict == USERCOPY_IS_HIDDEN)
		return fail(
			error,
			"cannot tell whether Linux %s can deadlock when BPF reads a stack, as " KALLSYMS_PATH
			" shows no addresses; " HIDDEN_KERNEL_ADVICE
			"; or use --force if it has the fix of 6.1.36 and 6.4",
			host.release);
	return true;
}
