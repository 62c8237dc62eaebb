#include "user/export/series.h"
#include "tests/unit/profiles.h"

static const char *service(const char *process, const char *cgroup, const char *container)
{
	g_autofree char *name = service_name_of(
		&(struct thread){ .process = process, .cgroup = cgroup, .container = container });

	return kept(name);
}

TEST(a_service_is_named_by_its_container_unit_or_process)
{
	ck_assert_str_eq(service("node", "/system.slice/docker.service", "0123456789abcdef"),
			 "node-0123456789ab");
	ck_assert_str_eq(service("java", "/system.slice/shop@1.service/inner", ""), "shop_1");
	ck_assert_str_eq(service("node", "/user.slice/user@7.service/app.scope", ""), "node");
	ck_assert_str_eq(service("kworker/0:1", "/", ""), "kworker");
	ck_assert_str_eq(service("a {b},c", "", ""), "a__b__c");
	ck_assert_str_eq(service("", "", ""), "unknown");
}

static void count_request(const char *query G_GNUC_UNUSED, const GString *body G_GNUC_UNUSED,
			  void *count)
{
	++*(unsigned int *)count;
}

TEST(long_names_make_more_parts)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	g_autoptr(GPtrArray) labels = g_ptr_array_new();
	uint32_t thread = add_process(profile, 1, "app");
	unsigned int count = 0;

	for (int i = 0; i < 2500; i++) {
		g_autofree char *name = g_strdup_printf("%01000d", i);

		add_stack(profile, thread, 1, FRAMES(name));
	}
	series_visit_requests(profile, labels, count_request, &count);
	ck_assert_uint_eq(count, 3);
}

TEST(a_process_with_many_names_makes_few_series)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	g_autoptr(GPtrArray) labels = g_ptr_array_new();
	unsigned int count = 0;

	for (int i = 0; i < 100; i++) {
		g_autofree char *name = g_strdup_printf("title%d", i);

		add_stack(profile, add_process(profile, 1, name), 1, FRAMES("main"));
	}
	series_visit_requests(profile, labels, count_request, &count);
	ck_assert_uint_eq(count, 9);
}
