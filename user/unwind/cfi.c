#include "user/unwind/cfi.h"

#include "user/unwind/cfi_program.h"

#define MAX_CACHED_RULES 262144
#define RECENT_RULES 2048

/* Most frames ask more than once, and were in the last sample too. This spares them two tables. */
static struct recent_rule {
	const struct mapped_file *file;
	uint64_t address;
	const struct rule *rule;
} recent_rules[RECENT_RULES];

static void forget_rules(GHashTable *rules)
{
	memset(recent_rules, 0, sizeof(recent_rules));
	g_hash_table_remove_all(rules);
}

static void free_rules(void *rules)
{
	forget_rules(rules);
	g_hash_table_unref(rules);
}

/* The rules go by address, and are NULL where there is none. */
static GHashTable *rules_of(struct mapped_file *file)
{
	GHashTable *rules = g_datalist_id_get_data(&file->attachments, file_caches_quark());

	if (!rules) {
		rules = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rule_free);
		g_datalist_id_set_data_full(&file->attachments, file_caches_quark(), rules,
					    free_rules);
	}
	return rules;
}

static const struct rule *find_rule(struct mapped_file *file, uint64_t address)
{
	GHashTable *rules = rules_of(file);
	void *rule = NULL;

	if (!file->elf->is_64_bit ||
	    g_hash_table_lookup_extended(rules, GSIZE_TO_POINTER(address), NULL, &rule))
		return rule;
	if (g_hash_table_size(rules) >= MAX_CACHED_RULES)
		forget_rules(rules);
	rule = cfi_program_run(native_names_eh_frame(file->names), address);
	g_hash_table_insert(rules, GSIZE_TO_POINTER(address), rule);
	return rule;
}

const struct rule *cfi_rule_in_file(struct mapped_file *file, uint64_t address)
{
	struct recent_rule *recent =
		&recent_rules[hash_pair(address, (uintptr_t)file) % RECENT_RULES];

	if (recent->file != file || recent->address != address) {
		const struct rule *rule = find_rule(file, address);

		*recent = (struct recent_rule){ .file = file, .address = address, .rule = rule };
	}
	return recent->rule;
}

struct rule *cfi_rule_in_code(const struct jit_code *code, uint64_t offset)
{
	if (!code->eh_frame)
		return NULL;

	/* The record's addresses assume that it follows the code, at the next multiple of 8. */
	struct eh_frame *eh_frame = eh_frame_of_bytes(g_bytes_get_data(code->eh_frame, NULL),
						      g_bytes_get_size(code->eh_frame),
						      (code->size + 7) & ~UINT64_C(7));
	struct rule *rule = cfi_program_run(eh_frame, offset);

	eh_frame_free(eh_frame);
	return rule;
}
