#include "user/service/service.h"

#include <glib/gstdio.h>

#include "tests/unit/unit.h"
#include "user/profile/labels.h"
#include "user/service/kubernetes.h"

static const char *or_none(char *text)
{
	g_autofree char *owned = text;

	return kept(owned ?: "none");
}

static const char *of_command(const char *line)
{
	g_auto(GStrv) words = g_strsplit(line, " ", -1);
	GPtrArray arguments = { .pdata = (void **)words, .len = g_strv_length(words) };

	return or_none(service_of_command(words[0], &arguments));
}

TEST(a_command_gives_its_jar_class_or_script)
{
	static const char *const cases[][2] = {
		{ "java -Xmx1g -jar /opt/shop-api-1.2.3-SNAPSHOT.jar x", "shop-api" },
		{ "java -cp a.jar:b.jar --add-opens a/b=c com.shop.Main x", "com.shop.Main" },
		{ "java -p mods -m shop/com.shop.Main", "com.shop.Main" },
		{ "node --max-old-space-size=64 -r tracing /app/server.js", "server.js" },
		{ "node --unheard-of server.mjs", "server.mjs" },
		{ "node --enable-source-maps /usr/bin/tsc a.js", "tsc" },
		{ "python3.12 -u -X dev -m celery worker", "celery" },
		{ "python3 /venv/bin/gunicorn app:app", "gunicorn" },
		{ "ruby3.1 -Ilib -rbundle bin/rails s", "rails" },
		{ "php8.2 -c php.ini -d a=b artisan queue:work", "artisan" },
		{ "dotnet exec Shop.Api.dll", "Shop.Api" },
		{ "bun run index.ts", "index.ts" },
		{ "deno run -r main.ts secret", "main.ts" },
		{ "java -Dapp com.shop.Main secret", "com.shop.Main" },
		{ "python3 -umcelery secret", "celery" },
		{ "python3 -uW ignore app.py", "app.py" },
		{ "perl -w -Mfeature app.pl secret", "app.pl" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		ck_assert_str_eq(of_command(cases[i][0]), cases[i][1]);
}

TEST(no_other_argument_becomes_a_name)
{
	static const char *const lines[] = {
		"node -e code secret",
		"node --eval=code secret",
		"node -p code secret",
		"node --key secret a.js",
		"python3 -uc code secret",
		"python3 -ccode secret",
		"python3 - secret",
		"ruby -ne code secret",
		"php -r code secret",
		"php -B secret",
		"perl -0777pe secret",
		"perl -leprint secret",
		"python3 -ucpass secret",
		"java @options secret",
		"psql secret",
		"node",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
		ck_assert_str_eq(of_command(lines[i]), "none");
}

TEST(a_unit_names_its_service_unless_it_runs_the_programs_of_others)
{
	static const char *const cases[][2] = {
		{ "/system.slice/shop.service", "shop" },
		{ "/system.slice/system-shop.slice/shop@1.service/inner", "shop" },
		{ "/user.slice/user@7.service/app.slice/bot.service", "bot" },
		{ "/user.slice/user@7.service/app.scope", "none" },
		{ "/system.slice/docker.service/0123", "none" },
		{ "/system.slice/run-u42.service", "none" },
		{ "", "none" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		ck_assert_str_eq(or_none(service_of_cgroup(cases[i][0])), cases[i][1]);
}

TEST(a_pod_is_found_under_either_cgroup_driver)
{
	static const char *const cgroups[] = {
		"/kubepods/burstable/pod0f1e2d3c-0000-4000-8000-0123456789ab/ab",
		"/kubepods.slice/kubepods-pod0f1e2d3c_0000_4000_8000_0123456789ab.slice/crio-ab.scope",
		"/../../kubepods-besteffort-pod0f1e2d3c_0000_4000_8000_0123456789ab.slice/x",
		"/../../pod0f1e2d3c-0000-4000-8000-0123456789ab/ab",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cgroups); i++)
		ck_assert_str_eq(or_none(pod_uid_in(cgroups[i])),
				 "0f1e2d3c-0000-4000-8000-0123456789ab");
	ck_assert_str_eq(or_none(pod_uid_in("/kubepods/podman")), "none");
}

TEST(a_container_is_named_by_its_log)
{
	g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
	g_autofree char *path =
		g_build_filename(directory, "web-7d-x2_shop_the-app-0123456789abcdef.log", NULL);
	g_autoptr(GTree) labels = labels_new();

	g_file_set_contents(path, "", 0, NULL);
	ck_assert(!kubernetes_name_container(directory, "0123456789abcdee0000", labels));
	ck_assert(kubernetes_name_container(directory, "0123456789abcdef0000", labels));
	ck_assert_str_eq(g_tree_lookup(labels, LABEL_POD), "web-7d-x2");
	ck_assert_str_eq(g_tree_lookup(labels, LABEL_NAMESPACE), "shop");
	ck_assert_str_eq(g_tree_lookup(labels, LABEL_CONTAINER), "the-app");
	g_remove(path);
	g_remove(directory);
}
