#include "tests/unit/unit.h"
#include "user/runtime/ruby/layout.h"

TEST(a_release_has_the_layout_of_the_last_change_before_it)
{
	ck_assert_uint_eq(ruby_layout_find("3.1.7")->series, 31);
	ck_assert_uint_eq(ruby_layout_find("3.4.10")->series, 34);
	ck_assert_uint_eq(ruby_layout_find("4.0.5")->first_release, 0);
	ck_assert_uint_eq(ruby_layout_find("4.0.6")->first_release, 6);
}

TEST(an_unknown_version_has_no_layout)
{
	static const char *const versions[] = {
		"", "3", "3.4", "3.4.", "3.0.7", "3.10.0", "9.9.0"
	};

	for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
		ck_assert_msg(!ruby_layout_find(versions[i]), "%s", versions[i]);
}
