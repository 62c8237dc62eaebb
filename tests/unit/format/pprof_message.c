#include "tests/unit/format/pprof_message.h"

#include <unistd.h>
#include <zlib.h>

#include "tests/unit/unit.h"
#include "user/format/pprof/pprof.h"

Pprof__Profile *written_as_pprof(const struct profile *profile)
{
	g_autoptr(GString) out = g_string_new(NULL);
	g_autofree uint8_t *raw = g_malloc(MIB);

	pprof_write(profile, &(struct render_options){ 0 }, out);

	int fd = memory_file(out->str, out->len);

	ck_assert_int_eq(lseek(fd, 0, SEEK_SET), 0);

	gzFile file = gzdopen(fd, "r");
	int size = gzread(file, raw, MIB);

	ck_assert(!gzdirect(file));
	ck_assert_int_eq(gzclose(file), Z_OK);

	Pprof__Profile *parsed = pprof__profile__unpack(NULL, (size_t)size, raw);

	require(parsed, "not a profile");
	return parsed;
}
