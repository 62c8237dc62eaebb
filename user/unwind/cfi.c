#include "user/unwind/cfi.h"

#include <dwarf.h>
#include <stdlib.h>

#include "user/unwind/cfi_image.h"

#define MAX_OPERATIONS 32
#define MAX_CACHED_RULES 262144
#define RECENT_RULES 128

struct recent_rule {
	uint64_t address;
	const struct rule *rule;
};

struct file_rules {
	struct cfi_image *image;
	struct recent_rule recent[RECENT_RULES];
	GHashTable *rules; /* by address; NULL where there is none */
};

static bool fits_offset(Dwarf_Word number)
{
	return (int64_t)number == (int32_t)number;
}

/* The common forms become base + offset; any other keeps its expression. */
static bool convert(const Dwarf_Op *operations, size_t count, struct rule_value *value)
{
	const Dwarf_Op *first = operations;

	if (count == 1 && first->atom == DW_OP_regx && first->number < REGISTER_COUNT) {
		value->base = (uint8_t)first->number;
		value->in_memory = false;
	} else if (count == 1 && first->atom == DW_OP_bregx && first->number < REGISTER_COUNT &&
		   fits_offset(first->number2)) {
		value->base = (uint8_t)first->number;
		value->offset = (int32_t)first->number2;
	} else if (count == 2 && first->atom == DW_OP_call_frame_cfa &&
		   first[1].atom == DW_OP_plus_uconst && fits_offset(first[1].number)) {
		value->base = BASE_CFA;
		value->offset = (int32_t)first[1].number;
	} else if (count && count <= MAX_OPERATIONS) {
		value->operation_count = (uint8_t)count;
		value->operations = g_memdup2(operations, count * sizeof(*operations));
	} else {
		return false;
	}
	return true;
}

static struct rule *convert_frame(Dwarf_Frame *frame)
{
	struct rule_value values[REGISTER_COUNT];
	struct rule head = { 0 };
	size_t value_count = 0;
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_frame_info(frame, NULL, NULL, &head.is_signal_frame) != CPU_PC ||
	    dwarf_frame_cfa(frame, &operations, &count) || !convert(operations, count, &head.cfa))
		return NULL;
	for (int number = 0; number < REGISTER_COUNT; number++) {
		struct rule_value value = { .target = (uint8_t)number };
		Dwarf_Op storage[3];

		if (dwarf_frame_register(frame, number, storage, &operations, &count))
			continue;
		if (!count) {
			/* libdw has the defaults of rbx and rax mixed up, so the ABI decides. */
			head.kept_registers |= REGISTER_BIT(number) & CALLEE_SAVED_REGISTERS;
			head.is_root |= number == CPU_PC && operations;
			continue;
		}
		value.in_memory = operations[count - 1].atom != DW_OP_stack_value;
		count -= !value.in_memory;

		bool is_just_cfa = count == 1 && operations->atom == DW_OP_call_frame_cfa;

		if (!(number == CPU_SP && is_just_cfa) && convert(operations, count, &value))
			values[value_count++] = value;
	}
	return rule_new(&head, values, value_count);
}

static struct rule *read_rule(struct cfi_image *image, uint64_t address)
{
	Dwarf_Frame *frame = cfi_image_frame(image, address);
	struct rule *rule = frame ? convert_frame(frame) : NULL;

	free(frame);
	return rule;
}

static void free_file_rules(void *data)
{
	struct file_rules *rules = data;

	cfi_image_free(rules->image);
	g_hash_table_unref(rules->rules);
	g_free(rules);
}

static struct file_rules *rules_of(struct mapped_file *file)
{
	if (!file->unwind_rules) {
		struct file_rules *rules = g_new0(struct file_rules, 1);

		rules->image = cfi_image_of_file(file->elf);
		rules->rules = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rule_free);
		file->unwind_rules = rules;
		file->free_unwind_rules = free_file_rules;
	}
	return file->unwind_rules;
}

static const struct rule *find_rule(struct file_rules *rules, uint64_t address)
{
	void *rule;

	if (g_hash_table_lookup_extended(rules->rules, GSIZE_TO_POINTER(address), NULL, &rule))
		return rule;
	if (g_hash_table_size(rules->rules) >= MAX_CACHED_RULES) {
		g_hash_table_remove_all(rules->rules);
		memset(rules->recent, 0, sizeof(rules->recent));
	}
	rule = read_rule(rules->image, address);
	g_hash_table_insert(rules->rules, GSIZE_TO_POINTER(address), rule);
	return rule;
}

const struct rule *cfi_rule_in_file(struct mapped_file *file, uint64_t address)
{
	struct file_rules *rules = rules_of(file);
	struct recent_rule *recent = &rules->recent[hash_pair(0, address) % RECENT_RULES];

	if (recent->address != address)
		*recent = (struct recent_rule){ address, find_rule(rules, address) };
	return recent->rule;
}

struct rule *cfi_rule_in_code(const struct jit_code *code, uint64_t offset)
{
	struct cfi_image *image =
		cfi_image_of_bytes(code->eh_frame, (code->size + 7) & ~UINT64_C(7));
	struct rule *rule = read_rule(image, offset);

	cfi_image_free(image);
	return rule;
}
