#include "user/runtime/interpreter/tls.h"

#define MAX_INSTRUCTION_SIZE 16
#define GLIBC_DTV_ENTRY_SIZE 16
#define MUSL_DTV_ENTRY_SIZE 8
#define MAX_MODULE 65536
#define MAX_BLOCK_SIZE (1 * GIB)

struct file_code {
	struct machine_code code;
	const struct elf_file *elf;
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
};

static const uint8_t *file_code_at(struct machine_code *code, uint64_t address, size_t wanted,
				   size_t *size)
{
	struct file_code *file = (struct file_code *)code;

	*size = elf_file_read(file->elf, address, file->bytes, MIN(wanted, sizeof(file->bytes)));
	return file->bytes;
}

static bool needs_glibc(const struct elf_file *elf)
{
	static const char name[] = "libc.so.6";
	const GElf_Shdr *section = elf_file_section(elf, ".dynstr");
	g_autofree char *strings = elf_file_read_section(elf, section);

	return section && strings && memmem(strings, section->sh_size, name, sizeof(name));
}

struct tls_access tls_access_of_function(const struct mapped_file *file, uint64_t function)
{
	struct file_code code = { .code.at = file_code_at, .elf = file->elf };
	struct tls_access access = tls_access_of_code(&code.code, function);

	access.uses_glibc = access.model && needs_glibc(file->elf);
	return access;
}

static bool is_static_offset(int64_t offset)
{
	return offset >= tls_abi.lowest_offset && offset <= tls_abi.highest_offset;
}

static bool place_at_offset(const struct tls_access *access, uint64_t offset,
			    struct tls_place *place)
{
	*place = (struct tls_place){ .offset = (int64_t)(offset + (uint64_t)access->addend) };
	return is_static_offset(place->offset);
}

static bool place_in_module(const struct tls_access *access, struct process *process,
			    uint64_t address, struct tls_place *place)
{
	uint64_t index[2];

	if (!process_read(process, address, index, sizeof(index)) || !index[0] ||
	    index[0] > MAX_MODULE || index[1] > MAX_BLOCK_SIZE)
		return false;
	*place = (struct tls_place){
		.is_dynamic = true,
		.dtv = access->uses_glibc ? tls_abi.glibc_dtv : tls_abi.musl_dtv,
		.module = (int64_t)index[0] *
			  (access->uses_glibc ? GLIBC_DTV_ENTRY_SIZE : MUSL_DTV_ENTRY_SIZE),
		.offset = (int64_t)(index[1] + (uint64_t)access->addend),
	};
	return true;
}

bool tls_place_find(const struct tls_access *access, struct process *process, uint64_t load_bias,
		    struct tls_place *place)
{
	uint64_t slot = access->slot + load_bias;
	uint64_t word;

	switch (access->model) {
	case TLS_LOCAL_EXEC:
		return place_at_offset(access, 0, place);
	case TLS_INITIAL_EXEC:
		return process_read(process, slot, &word, sizeof(word)) && word &&
		       place_at_offset(access, word, place);
	case TLS_DYNAMIC:
		return place_in_module(access, process, slot, place);
	case TLS_DESCRIPTOR:
		/* The argument is an offset for static storage, and else points at an index. */
		if (!process_read(process, slot + WORD_SIZE, &word, sizeof(word)))
			return false;
		return is_static_offset((int64_t)word)
			       ? place_at_offset(access, word, place)
			       : place_in_module(access, process, word, place);
	default:
		return false;
	}
}
