/*
 * Compiled methods and native wrappers have frames of a fixed size, with the record at the top. A
 * small frame lowers sp and then stores the record, and a large one pushes the record first. Until
 * it is stored, and once it has been loaded back, the return address is in x30.
 */
#include "user/arch/aarch64/emulator.h"
#include "user/arch/aarch64/frame_records.h"
#include "user/process/memory.h"
#include "user/runtime/hotspot/blobs.h"
#include "user/runtime/hotspot/processor.h"
#include "user/unwind/code_reader.h"

#define MAX_PROLOGUE_SIZE 128
#define MAX_EPILOGUE_SIZE 40
#define MAX_ADAPTER_SIZE 8192
#define RETURN_POLL_SIZE 16
#define WORD_X8_TO_SP 0x9100011fU

struct exit_rule frameless_exit_rule(void)
{
	return exit_in_registers(CPU_LR, CPU_SP);
}

static struct exit_rule exit_by_link_register(uint64_t frame_size)
{
	struct exit_rule rule = frameless_exit_rule();

	rule.sp_offset = (int32_t)frame_size;
	return rule;
}

static bool prologue_exit_rule(struct machine_code *code, const struct blob *blob, uint64_t entry,
			       uint64_t pc, struct exit_rule *rule)
{
	bool is_stored = false;
	int64_t sp = 0;

	if (pc - entry >= MAX_PROLOGUE_SIZE)
		return false;
	for (uint64_t address = entry; address < pc; address += INSTRUCTION_SIZE) {
		uint32_t word = instruction_at(code, address);

		is_stored |= word == WORD_PUSH_RECORD || stores_record(word);
		if (!follow_sp(word, &sp) || (is_stored && (uint64_t)-sp >= blob->frame_size))
			return false;
	}
	*rule = is_stored ? exit_above(CPU_SP, (uint64_t)-sp - WORD_SIZE, true)
			  : exit_by_link_register((uint64_t)-sp);
	return true;
}

/* A check of the reserved stack pages may lie between the frame's end and this. */
static bool is_in_return_poll(struct machine_code *code, uint64_t pc)
{
	int64_t sp = 0;

	for (uint64_t ahead = 0; ahead < RETURN_POLL_SIZE; ahead += INSTRUCTION_SIZE) {
		uint32_t word = instruction_at(code, pc + ahead);

		if (ends_path(word) || !follow_sp(word, &sp) || sp)
			return is_return(word);
	}
	return false;
}

/* adr x8, the poll; str x8, [x28, #n]; and a near or far jump to the safepoint */
static bool is_in_slow_return_poll(struct machine_code *code, uint64_t pc)
{
	for (uint64_t start = pc; pc - start <= RETURN_POLL_SIZE; start -= INSTRUCTION_SIZE) {
		if ((instruction_at(code, start) & 0x9f80001f) != 0x10800008 ||
		    (instruction_at(code, start + INSTRUCTION_SIZE) & 0xffc003ff) != 0xf9000388)
			continue;

		uint64_t jump = start + 2 * INSTRUCTION_SIZE;
		uint32_t word = instruction_at(code, jump);

		return is_direct_jump(word) ? pc <= jump : adrp_page(word, jump) != 0;
	}
	return false;
}

static bool epilogue_exit_rule(struct machine_code *code, const struct blob *blob, uint64_t pc,
			       struct exit_rule *rule)
{
	*rule = frameless_exit_rule();
	if (instruction_at(code, pc) == WORD_POP_RECORD) {
		*rule = exit_above(CPU_SP, WORD_SIZE, true);
		return true;
	}
	for (uint64_t back = INSTRUCTION_SIZE; back < MAX_EPILOGUE_SIZE; back += INSTRUCTION_SIZE) {
		uint32_t word = instruction_at(code, pc - back);

		if (ends_path(word) || is_call(word))
			break;
		if (loads_record(word) && back == INSTRUCTION_SIZE)
			*rule = exit_by_link_register(blob->frame_size);
		if (loads_record(word) || word == WORD_POP_RECORD)
			return true;
	}
	return is_in_return_poll(code, pc) || is_in_slow_return_poll(code, pc);
}

bool wrapper_exit_rule(struct code_reader *code, const struct blob *blob, uint64_t pc,
		       struct exit_rule *rule)
{
	*rule = frameless_exit_rule();
	return pc <= blob->verified_entry || !blob->frame_size ||
	       prologue_exit_rule(&code->code, blob, blob->verified_entry, pc, rule) ||
	       epilogue_exit_rule(&code->code, blob, pc, rule);
}

/* A method enters its own stubs and handlers with an address in itself in x30. */
bool compiled_exit_rule(struct code_reader *code, const struct blob *blob, uint64_t pc,
			struct exit_rule *rule)
{
	*rule = frameless_exit_rule();
	return pc >= blob->stub_section ||
	       prologue_exit_rule(&code->code, blob, blob->osr_entry, pc, rule) ||
	       wrapper_exit_rule(code, blob, pc, rule);
}

bool starts_epilogue(struct code_reader *code, uint64_t pc)
{
	return loads_record(instruction_at(&code->code, pc)) ||
	       instruction_at(&code->code, pc + INSTRUCTION_SIZE) == WORD_POP_RECORD;
}

/* mov x13, sp or, in newer JDKs, mov x19, sp */
static bool saves_callers_sp(uint32_t word)
{
	return word == (0x910003e0 | CPU_X13) || word == (0x910003e0 | CPU_X19);
}

/* Follows the code from the start of one way through an adapter. */
static struct exit_rule exit_rule_after(const uint32_t *words, size_t count)
{
	struct exit_rule by_record = exit_by_frame_pointer();
	bool has_frame = false;
	int64_t record = 0;
	int64_t sp = 0;

	for (size_t i = 0; i < count; i++) {
		if (saves_callers_sp(words[i]))
			return exit_in_registers(CPU_LR, bits_of(words[i], 0, 5));
		if (sets_frame_pointer(words[i])) {
			has_frame = true;
			record = sp;
		} else if (words[i] == WORD_FP_TO_SP) {
			sp = record;
		} else {
			has_frame &= words[i] != WORD_POP_RECORD;
			follow_sp(words[i], &sp);
		}
	}
	by_record.sp_offset = (int32_t)-record;
	return has_frame ? by_record : exit_by_link_register((uint64_t)-sp);
}

/*
 * The way into the interpreter pushes registers for the collector's barrier, has a frame while it
 * calls the VM, and then makes room for the arguments. The way out of it may move sp too, but an
 * interpreted caller does not need sp.
 */
struct exit_rule adapter_exit_rule(struct code_reader *code, const struct blob *blob, uint64_t pc)
{
	uint32_t words[MAX_ADAPTER_SIZE / INSTRUCTION_SIZE];
	uint64_t start = pc - MIN(pc - blob->code, sizeof(words));
	size_t count = process_read(code->process, start, words, pc - start)
			       ? (pc - start) / INSTRUCTION_SIZE
			       : 0;
	size_t first = count;

	while (first && !is_indirect_jump(words[first - 1]))
		first--;
	return exit_rule_after(words + first, count - first);
}

uint64_t direct_call_target(struct process *process, uint64_t pc)
{
	uint64_t call = pc - INSTRUCTION_SIZE;
	uint32_t word;

	return process_read(process, call, &word, sizeof(word)) && is_direct_call(word)
		       ? branch_target(word, call)
		       : 0;
}

/* ldr x8, [x28, #n]; mov sp, x8 */
static bool goes_to_continuation_entry(uint32_t first, uint32_t second)
{
	return (first & 0xffc003ff) == 0xf9400388 && second == WORD_X8_TO_SP;
}

bool starts_return_barrier(struct code_reader *code, uint64_t pc)
{
	return goes_to_continuation_entry(instruction_at(&code->code, pc),
					  instruction_at(&code->code, pc + INSTRUCTION_SIZE));
}

uint32_t continuation_entry_field(const uint8_t *stubs, size_t size)
{
	uint32_t words[2];

	for (size_t offset = 0; offset + sizeof(words) <= size; offset += INSTRUCTION_SIZE) {
		memcpy(words, stubs + offset, sizeof(words));
		if (goes_to_continuation_entry(words[0], words[1]))
			return bits_of(words[0], 10, 12) * (uint32_t)WORD_SIZE;
	}
	return 0;
}
