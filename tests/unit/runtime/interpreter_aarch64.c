#include "tests/unit/unit.h"
#include "user/runtime/erlang/processor.h"
#include "user/runtime/interpreter/tls.h"

#define FUNCTION 0x1000
#define MAX_WORDS 10

struct listing {
	struct machine_code code;
	const uint32_t *words;
};

static const uint8_t *code_at(struct machine_code *code, uint64_t address, size_t wanted,
			      size_t *size)
{
	uint64_t offset = MIN(address - FUNCTION, MAX_WORDS * sizeof(uint32_t));

	*size = MIN(wanted, MAX_WORDS * sizeof(uint32_t) - offset);
	return (const uint8_t *)((struct listing *)code)->words + offset;
}

static const struct {
	uint32_t code[MAX_WORDS];
	struct tls_access access;
} forms[] = {
	/* mrs x0, tpidr_el0; add x0, x0, #1, lsl #12; add x0, x0, #16; ldr x0, [x0, #8] */
	{ { 0xd53bd040, 0x91400400, 0x91004000, 0xf9400400 },
	  { .model = TLS_LOCAL_EXEC, .addend = 0x1018 } },
	/* adrp x0, 0x2000; ldr x0, [x0, #8]; mrs x1, tpidr_el0; ldr x0, [x1, x0] */
	{ { 0xb0000000, 0xf9400400, 0xd53bd041, 0xf8606820 },
	  { .model = TLS_INITIAL_EXEC, .slot = 0x2008 } },
	/* bl 8; ret; adrp x0, 0x2000; ldr x1, [x0, #8]; add x0, x0, #8; blr x1; and on as above */
	{ { 0x94000002, 0xd65f03c0, 0xb0000000, 0xf9400401, 0x91002000, 0xd63f0020, 0xd53bd041,
	    0xf8606820 },
	  { .model = TLS_DESCRIPTOR, .slot = 0x2008 } },
	/* mrs x0, tpidr_el0; mov w0, w1; ldr x0, [x0, #16] */
	{ { 0xd53bd040, 0x2a0103e0, 0xf9400800 }, { .model = TLS_NONE } },
	/* ret; mrs x0, tpidr_el0; ldr x0, [x0, #16] */
	{ { 0xd65f03c0, 0xd53bd040, 0xf9400800 }, { .model = TLS_NONE } },
};

TEST(each_model_of_thread_local_storage_is_decoded)
{
	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		struct listing listing = { .code.at = code_at, .words = forms[i].code };
		struct tls_access access = tls_access_of_code(&listing.code, FUNCTION);

		ck_assert_int_eq(access.model, forms[i].access.model);
		ck_assert_uint_eq(access.slot, forms[i].access.slot);
		ck_assert_int_eq(access.addend, forms[i].access.addend);
	}
}

static struct stack_state state_at(const GArray *states, uint32_t instruction)
{
	guint i = states->len - 1;

	while (g_array_index(states, struct stack_state, i).offset > instruction * sizeof(uint32_t))
		i--;
	return g_array_index(states, struct stack_state, i);
}

TEST(an_erlang_function_has_its_return_address_in_a_register_at_both_ends)
{
	static const uint32_t code[] = {
		0xf81f8e9e, /* str x30, [x20, #-8]! */
		0xd1006294, /* 1: sub x20, x20, #24 */
		0xa90552b7, /* 2: stp x23, x20, [x21, #80] */
		0xd63f0100, /* 3: blr x8 */
		0xa94552b7, /* ldp x23, x20, [x21, #80] */
		0x91006294, /* 5: add x20, x20, #24 */
		0xf840869e, /* 6: ldr x30, [x20], #8 */
		0xd65f03c0, /* 7: ret */
	};
	g_autoptr(GArray) states =
		erlang_stack_states((struct bytes){ .data = code, .size = sizeof(code) }, false);

	ck_assert(state_at(states, 0).is_return_in_register);
	ck_assert(!state_at(states, 1).is_return_in_register);
	ck_assert_int_eq(state_at(states, 2).frame_size, 24);
	ck_assert(!state_at(states, 3).is_kept_in_register);
	ck_assert(state_at(states, 5).is_kept_in_register);
	ck_assert_int_eq(state_at(states, 6).frame_size, 0);
	ck_assert(state_at(states, 7).is_return_in_register);
}
