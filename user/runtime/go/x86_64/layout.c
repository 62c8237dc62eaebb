#include "user/runtime/go/assembly.h"
#include "user/runtime/go/processor.h"

#define STORE_TO_TLS "\x64\x48\x89\x3c\x25"    /* mov fs:[disp32], rdi */
#define LOAD_CONSTANT "\x48\xc7\xc0"	       /* mov rax, imm32 */
#define LOAD_FROM_GOT "\x48\x8b\x05"	       /* mov rax, [rip + disp32] */
#define COMPARE_WITH_CURG "\x48\x3b\x83"       /* cmp rax, [rbx + disp32] */
#define SAVE_DEPTH_LOW "\x48\x89\x3c\x24"      /* mov [rsp], rdi */
#define SAVE_DEPTH_HIGH "\x48\x89\x7c\x24\x28" /* mov [rsp + 40], rdi */
#define HIGH_SLOT 40

struct code {
	uint64_t start;
	size_t size;
	char bytes[256];
};

static struct code code_of(struct mapped_file *file, const char *name)
{
	struct code code = { 0 };

	code.size = go_read_assembly(file, name, &code.start, code.bytes, sizeof(code.bytes));
	return code;
}

/* Finds the four bytes after the pattern, and the address after those. A miss gives 0. */
static uint64_t find_operand(const struct code *code, const char *pattern, int32_t *operand)
{
	const char *found = memmem(code->bytes, code->size, pattern, strlen(pattern));
	size_t end = found ? (size_t)(found - code->bytes) + strlen(pattern) + sizeof(*operand) : 0;

	if (!end || end > code->size)
		return 0;
	memcpy(operand, code->bytes + end - sizeof(*operand), sizeof(*operand));
	return code->start + end;
}

struct go_layout go_layout_read(struct mapped_file *file)
{
	struct go_layout layout = { .probe.calls_back = code_of(file, "crosscall2").size > 0 };
	struct code code = code_of(file, "setg_gcc");
	int32_t operand = 0;
	uint64_t next = find_operand(&code, LOAD_FROM_GOT, &operand);

	if (next)
		layout.tls_slot = next + (uint64_t)operand;
	else if (!find_operand(&code, STORE_TO_TLS, &layout.probe.g_in_tls))
		find_operand(&code, LOAD_CONSTANT, &layout.probe.g_in_tls);

	code = code_of(file, "runtime.systemstack");
	if (find_operand(&code, COMPARE_WITH_CURG, &operand))
		layout.probe.curg_in_m = (uint32_t)operand;

	code = code_of(file, "runtime.asmcgocall");
	if (find_operand(&code, SAVE_DEPTH_HIGH, &operand))
		layout.cgo_call_slot = HIGH_SLOT;
	layout.cgo_call_g_slot = layout.cgo_call_slot + WORD_SIZE;
	layout.knows_cgo_call =
		layout.cgo_call_slot || find_operand(&code, SAVE_DEPTH_LOW, &operand);
	return layout;
}
