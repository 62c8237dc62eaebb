#include "resolve/debug/demangle.h"
#include "tests/unit/unit.h"

#define DOUBLINGS 34

TEST(names_lose_their_parameters_and_hashes)
{
	static const char *const names[][2] = {
		{ "_ZN5shape6Circle4areaEi", "shape::Circle::area" },
		{ "_ZNK3BoxIiE3getEv", "Box<int>::get" },
		{ "_ZN3BoxD2Ev", "Box::~Box" },
		{ "_ZN12_GLOBAL__N_14spinEv.cold", "(anonymous namespace)::spin" },
		{ "_ZZ4mainENKUlvE_clEv", "main::{lambda()#1}::operator()" },
		{ "_ZZ4callIJicEEvDpT_ENKUlvE_clEv",
		  "call<int, char>(int, char)::{lambda()#1}::operator()" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_ZN3app12Box$LT$T$GT$3get17h0123456789abcdefE", "app::Box<T>::get" },
		{ "_RNvNtCs1234_3app6parser4next", "app::parser::next" },
		{ "_RINvCs1234_3app3sumlE", "app::sum::<i32>" },
		{ "_RNvCs12FGabcd_3app8CFGbuild", "app::CFGbuild" },
		{ "_RINvC3app4callFG_RL0_hEuE", "app::call::<for<'a> fn(&'a u8)>" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *name = demangle_symbol(names[i][0]);

		ck_assert_str_eq(name, names[i][1]);
	}
}

static void assert_stays(const char *symbol)
{
	g_autofree char *name = demangle_symbol(symbol);

	require(!strcmp(name, symbol), "%.100s became %.100s", symbol, name);
}

TEST(other_names_stay_as_written)
{
	static const char *const names[] = { "",	 "main",      "i",	 "spin",
					     "_Z",	 "_R",	      "_ZN3cut", "_Z99999999999x",
					     "_RNvB_1a", "_RNvC3app", "\xff" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		assert_stays(names[i]);
}

/* f<a<X, X>>, where X is again an a<X, X>, and so on, with each second X a back-reference. */
static char *doubling_symbol(const char *type_prefix)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	g_autofree char *openings = repeated("S0_I", DOUBLINGS);
	GString *symbol = g_string_new(NULL);

	g_string_printf(symbol, "_Z1fI%s1aI%s1b", type_prefix, openings);
	for (int i = 1; i <= DOUBLINGS + 1; i++)
		g_string_append_printf(symbol, "S%c_E", digits[i]);
	return g_string_free(g_string_append(symbol, "Evv"), FALSE);
}

TEST(an_exponential_name_is_cut)
{
	g_autofree char *symbol = doubling_symbol("");
	g_autofree char *name = demangle_symbol(symbol);

	ck_assert(g_str_has_prefix(name, "f<a<a<a<"));
	ck_assert_uint_lt(strlen(name), 5000);
}

TEST(symbols_that_would_take_ages_to_print_nothing_stay_as_written)
{
	g_autofree char *pack = doubling_symbol("Dp");

	assert_stays(pack);
	assert_stays("_RNvC1a1fINvC1a1fFGzzzzzzzzz_EuE");
}

TEST(deep_nesting_does_not_overflow_the_stack)
{
	g_autofree char *pointers = repeated("P", 16000);
	g_autofree char *cxx = g_strconcat("_Z1fIDp", pointers, "iEv", NULL);
	g_autofree char *rust = g_strconcat("_RINvC1a1f", pointers, "uE", NULL);
	g_autofree char *name = demangle_symbol(rust);

	assert_stays(cxx);
	ck_assert_uint_le(strlen(name), strlen(rust));
}

TEST(a_long_symbol_stays_as_written)
{
	g_autofree char *letters = repeated("n", 1100);
	g_autofree char *longer = g_strdup_printf("_Z1100%sv", letters);
	g_autofree char *shorter = g_strdup_printf("_Z1000%.1000sv", letters);
	g_autofree char *name = demangle_symbol(shorter);

	ck_assert_uint_eq(strlen(name), 1000);
	assert_stays(longer);
}
