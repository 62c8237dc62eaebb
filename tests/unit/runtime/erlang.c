#include "tests/unit/unit.h"
#include "user/runtime/erlang/names.h"
#include "user/runtime/erlang/processor.h"

static const struct {
	const char *module;
	const char *function;
	const char *in_erlang;
	const char *in_elixir;
} names[] = {
	{ "cart", "total", "cart:total/2", NULL },
	{ "cart", "-total/2-fun-0-", "cart:'-total/2-fun-0-'/2", NULL },
	{ "it's", "", "'it\\'s':''/2", NULL },
	{ "Elixir.Shop.Cart", "empty?", "'Elixir.Shop.Cart':'empty?'/2", "Shop.Cart.empty?/2" },
	{ "Elixir.Kernel", "++", "'Elixir.Kernel':'++'/2", "Kernel.++/2" },
	{ "Elixir.CartTest", "test it adds", "'Elixir.CartTest':'test it adds'/2",
	  "CartTest.\"test it adds\"/2" },
	{ "Elixir.Cart", "-total/1-fun-0-", "'Elixir.Cart':'-total/1-fun-0-'/2",
	  "anonymous fn/2 in Cart.total/1" },
};

TEST_ROUNDS(a_function_is_named_as_its_language_writes_it, G_N_ELEMENTS(names))
{
	g_autofree char *erlang = erlang_name(names[round].module, names[round].function, 2);
	g_autofree char *elixir = elixir_name(names[round].module, names[round].function, 2);

	ck_assert_str_eq(erlang, names[round].in_erlang);
	ck_assert_pstr_eq(elixir, names[round].in_elixir);
}

static struct stack_state state_at(const GArray *states, uint32_t offset)
{
	guint i = states->len - 1;

	while (g_array_index(states, struct stack_state, i).offset > offset)
		i--;
	return g_array_index(states, struct stack_state, i);
}

#define STATES_OF(code, has_frame_pointers)                                                        \
	erlang_stack_states((struct bytes){ .data = (code), .size = sizeof(code) - 1 },            \
			    has_frame_pointers)

TEST(a_clause_after_one_that_raises_has_the_frame_that_its_jump_had)
{
	static const char code[] = "\x75\x09"		  /* jne 11 */
				   "\x48\x83\xec\x18"	  /* sub rsp, 24 */
				   "\xe8\x00\x00\x00\x00" /* call, never to return */
				   "\x48\x83\xec\x10"	  /* 11: sub rsp, 16 */
				   "\x48\x83\xc4\x08"	  /* 15: add rsp, 8 */
				   "\xff\xe0"		  /* 19: jmp rax */
				   "\xc3";		  /* 21: ret */
	g_autoptr(GArray) states = STATES_OF(code, false);

	ck_assert_int_eq(state_at(states, 6).frame_size, 24);
	ck_assert_int_eq(state_at(states, 11).frame_size, 0);
	ck_assert_int_eq(state_at(states, 15).frame_size, 16);
	ck_assert_int_eq(state_at(states, 19).frame_size, 8);
	ck_assert_int_eq(state_at(states, 21).frame_size, UNKNOWN_FRAME_SIZE);
}

TEST(only_code_without_frame_pointers_keeps_the_stack_in_a_register)
{
	static const char code[] = "\x48\x89\xe5"     /* mov rbp, rsp */
				   "\x48\x8d\x63\x80" /* lea rsp, [rbx - 128] */
				   "\xff\xd0"	      /* 7: call rax */
				   "\x48\x89\xec"     /* mov rsp, rbp */
				   "\xc3";	      /* 12: ret */
	g_autoptr(GArray) plain = STATES_OF(code, false);
	g_autoptr(GArray) chained = STATES_OF(code, true);

	ck_assert(state_at(plain, 7).is_on_native_stack && state_at(plain, 7).is_kept_in_register);
	ck_assert(!state_at(plain, 12).is_on_native_stack);
	ck_assert(state_at(chained, 7).is_on_native_stack);
	ck_assert(!state_at(chained, 7).is_kept_in_register);
}
