#include "tests/unit/unit.h"
#include "user/runtime/interpreter/tls.h"

#define FUNCTION 0x1000
#define SLOT 0x2000
#define BIAS 0x10000
#define INDEX 0x30000

struct listing {
	struct machine_code code;
	GByteArray *bytes;
};

static const uint8_t *code_at(struct machine_code *code, uint64_t address, size_t wanted,
			      size_t *size)
{
	const GByteArray *bytes = ((struct listing *)code)->bytes;
	uint64_t offset = MIN(address - FUNCTION, bytes->len);

	*size = MIN(wanted, bytes->len - offset);
	return bytes->data + offset;
}

static struct tls_access decode(const char *hex)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_auto(GStrv) words = g_strsplit(hex, " ", 0);

	for (char **word = words; *word; word++)
		g_byte_array_append(bytes, &(uint8_t){ g_ascii_strtoull(*word, NULL, 16) }, 1);
	return tls_access_of_code(&(struct listing){ { code_at }, bytes }.code, FUNCTION);
}

static const struct {
	const char *code;
	struct tls_access access;
} forms[] = {
	/* mov rax, fs:[0x28]; mov rax, fs:[-16] */
	{ "64 48 8b 04 25 28 00 00 00 64 48 8b 04 25 f0 ff ff ff", { TLS_LOCAL_EXEC, 0, -16, 0 } },
	/* mov rax, -8; mov rax, fs:[rax] */
	{ "48 c7 c0 f8 ff ff ff 64 48 8b 00", { TLS_LOCAL_EXEC, 0, -8, 0 } },
	/* mov rax, fs:[0]; lea rax, [rax - 24]; mov rdi, [rax] */
	{ "64 48 8b 04 25 00 00 00 00 48 8d 80 e8 ff ff ff 48 8b 38",
	  { TLS_LOCAL_EXEC, 0, -24, 0 } },
	/* mov rax, [slot]; mov rax, fs:[rax] */
	{ "48 8b 05 f9 0f 00 00 64 48 8b 00", { TLS_INITIAL_EXEC, SLOT, 0, 0 } },
	/* mov rax, fs:[0]; add rax, [slot]; mov rax, [rax] */
	{ "64 48 8b 04 25 00 00 00 00 48 03 05 f0 0f 00 00 48 8b 00",
	  { TLS_INITIAL_EXEC, SLOT, 0, 0 } },
	/* lea rdi, [slot]; call __tls_get_addr; mov rax, [rax] */
	{ "66 48 8d 3d f8 0f 00 00 66 66 48 e8 00 01 00 00 48 8b 00", { TLS_DYNAMIC, SLOT, 0, 0 } },
	/* lea rdi, [slot]; call [__tls_get_addr]; mov rbx, rax; cmp qword [rbx + 24], 0 */
	{ "48 8d 3d f9 0f 00 00 ff 15 00 01 00 00 48 89 c3 48 83 7b 18 00",
	  { TLS_DYNAMIC, SLOT, 24, 0 } },
	/* lea rax, [slot]; call [rax]; mov rax, fs:[rax + 8] */
	{ "48 8d 05 f9 0f 00 00 ff 10 64 48 8b 40 08", { TLS_DESCRIPTOR, SLOT, 8, 0 } },
	/* jmp over; ret; mov rax, fs:[-16] */
	{ "eb 01 c3 64 48 8b 04 25 f0 ff ff ff", { TLS_LOCAL_EXEC, 0, -16, 0 } },
	/* ret; mov rax, fs:[-16] */
	{ "c3 64 48 8b 04 25 f0 ff ff ff", { 0 } },
	/* mov rax, -8; neg rax; mov rax, fs:[rax] */
	{ "48 c7 c0 f8 ff ff ff 48 f7 d8 64 48 8b 00", { 0 } },
	/* jmp $ */
	{ "eb fe", { 0 } },
};

TEST_ROUNDS(each_form_of_access_is_decoded, G_N_ELEMENTS(forms))
{
	struct tls_access access = decode(forms[round].code);

	ck_assert_int_eq(access.model, forms[round].access.model);
	ck_assert_uint_eq(access.slot, forms[round].access.slot);
	ck_assert_int_eq(access.addend, forms[round].access.addend);
}

static const struct {
	enum tls_model model;
	bool uses_glibc;
	int64_t slot[2];
	const char *place;
} slots[] = {
	{ TLS_INITIAL_EXEC, true, { -64 }, "-56" },
	{ TLS_INITIAL_EXEC, true, { 0 }, "none" },
	{ TLS_DYNAMIC, true, { 2, 32 }, "8, 32, 40" },
	{ TLS_DYNAMIC, false, { 2, 32 }, "8, 16, 40" },
	{ TLS_DYNAMIC, true, { 0, 32 }, "none" },
	{ TLS_DESCRIPTOR, true, { FUNCTION, -64 }, "-56" },
	{ TLS_DESCRIPTOR, true, { FUNCTION, INDEX }, "8, 48, 24" },
	{ TLS_DESCRIPTOR, true, { 0, 0 }, "none" },
};

TEST_ROUNDS(a_slot_gives_a_place_once_it_is_relocated, G_N_ELEMENTS(slots))
{
	struct process *process = process_new(0, NULL);
	const struct tls_access access = { slots[round].model, SLOT, 8, slots[round].uses_glibc };
	struct tls_place place;
	char text[64] = "none";

	process->memory_fd = text_file("");
	overwrite(process->memory_fd, BIAS + SLOT, slots[round].slot, sizeof(slots->slot));
	overwrite(process->memory_fd, INDEX, (uint64_t[]){ 3, 16 }, 2 * WORD_SIZE);

	bool is_found = tls_place_find(&access, process, BIAS, &place);

	if (is_found && place.is_dynamic)
		g_snprintf(text, sizeof(text), "%ld, %ld, %ld", place.dtv, place.module,
			   place.offset);
	else if (is_found)
		g_snprintf(text, sizeof(text), "%ld", place.offset);
	ck_assert_str_eq(text, slots[round].place);
	process_unref(process);
}
