#include "tests/fuzz/common/v8_library.h"

/* 0 where that version has no such symbol. */
static const struct constant {
	char name[64];
	uint32_t values[V8_LIBRARY_COUNT];
} constants[] = {
	{ "", { 0 } },
	{ "v8dbg_type_JSFunction__", { 2066, 2066, 2065 } },
	{ "v8dbg_class_Map__instance_type__", { 12, 12, 12 } },
	{ "v8dbg_LastJSFunctionType", { 0, 2082, 2081 } },
	{ "v8dbg_type_Script__", { 167, 167, 167 } },
	{ "v8dbg_type_DebugInfo__", { 153, 154, 154 } },
	{ "v8dbg_class_JSFunction__shared__", { 24, 32, 32 } },
	{ "v8dbg_class_SharedFunctionInfo__script__", { 0, 32, 40 } },
	{ "v8dbg_class_SharedFunctionInfo__script_or_debug_info__", { 32, 0, 0 } },
	{ "v8dbg_class_SharedFunctionInfo__flags__", { 48, 48, 56 } },
	{ "v8dbg_class_InstructionStream__instruction_start__", { 16, 32, 32 } },
	{ "v8dbg_DeoptimizationDataWrappedSharedFunctionInfoIndex", { 0, 0, 7 } },
	{ "v8dbg_class_Code__instruction_start__", { 0, 40, 40 } },
	{ "v8dbg_type_SharedFunctionInfo__", { 262, 274, 282 } },
	{ "v8dbg_type_ScopeInfo__", { 261, 272, 280 } },
	{ "v8dbg_type_Code__", { 245, 206, 187 } },
	{ "v8dbg_class_SharedFunctionInfo__name_or_scope_info__", { 16, 16, 24 } },
	{ "v8dbg_frametype_IrregexpFrame", { 27, 29, 31 } },
	{ "v8dbg_scopeinfo_idx_first_vars", { 3, 3, 5 } },
	{ "v8dbg_class_Code__flags__", { 0, 48, 52 } },
	{ "v8dbg_class_Code__instruction_size__", { 0, 52, 56 } },
	{ "v8dbg_CodeKindBaseline", { 11, 10, 10 } },
	{ "v8dbg_DeoptimizationDataLiteralArrayIndex", { 2, 2, 3 } },
	{ "v8dbg_DeoptimizationDataSharedFunctionInfoIndex", { 6, 6, 0 } },
	{ "v8dbg_DeoptimizationDataInliningPositionsIndex", { 7, 7, 8 } },
	{ "v8dbg_TaggedSize", { 8, 8, 8 } },
	{ "_ZN2v88internal7Version6major_E", { 11, 12, 13 } },
	{ "_ZN2v88internal7Version6minor_E", { 3, 4, 6 } },
};

/* The constants serve as the string table and as the data at once. */
struct library {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Shdr sections[3];
	Elf64_Sym symbols[G_N_ELEMENTS(constants)];
	struct constant constants[G_N_ELEMENTS(constants)];
};

struct elf_file *v8_library_new(size_t number)
{
	struct library library = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_version = EV_CURRENT,
			    .e_phoff = offsetof(struct library, segment),
			    .e_phnum = 1,
			    .e_shoff = offsetof(struct library, sections),
			    .e_shnum = G_N_ELEMENTS(library.sections),
			    .e_shstrndx = 1 },
		.segment = { .p_type = PT_LOAD,
			     .p_offset = offsetof(struct library, constants),
			     .p_filesz = sizeof(constants) },
		.sections[1] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct library, constants),
				 .sh_size = sizeof(constants) },
		.sections[2] = { .sh_type = SHT_DYNSYM,
				 .sh_offset = offsetof(struct library, symbols),
				 .sh_size = sizeof(library.symbols),
				 .sh_link = 1 },
	};

	memcpy(library.constants, constants, sizeof(constants));
	for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
		library.symbols[i] = (Elf64_Sym){
			.st_name = (uint32_t)(i * sizeof(*constants)),
			.st_shndx = constants[i].values[number] ? 1 : SHN_UNDEF,
			.st_value = i * sizeof(*constants) + offsetof(struct constant, values) +
				    number * sizeof(uint32_t),
		};
	return elf_file_open(memory_file(&library, sizeof(library)));
}
