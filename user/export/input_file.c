#include "user/export/input_file.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#include "resolve/text_lines.h"
#include "user/export/folded.h"
#include "user/export/pprof.h"

#define CHUNK_SIZE (256 * KIB)
#define SNIFFED_SIZE 4096

bool input_expect_type(struct profile **profile, const char *type, const char *unit, GError **error)
{
	if (!*profile)
		*profile = profile_new(type, unit);
	if (profile_string(*profile, type) == (*profile)->value_type &&
	    profile_string(*profile, unit) == (*profile)->value_unit)
		return true;
	return fail(error, "it measures %s in %s, but the files before it measure %s in %s", type,
		    unit, (*profile)->value_type, (*profile)->value_unit);
}

/* Every pprof file has a NUL in it, for its empty first string, and starts with small numbers. */
static bool is_binary(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < MIN(size, SNIFFED_SIZE); i++) {
		if (bytes[i] < '\a')
			return true;
	}
	return memchr(bytes, '\0', size);
}

bool input_parse(const uint8_t *bytes, size_t size, struct profile **profile, GError **error)
{
	if (!size)
		return fail(error, "it is empty");
	if (text_is_utf16((const char *)bytes, size))
		return fail(error, UTF16_PROBLEM);
	return is_binary(bytes, size) ? pprof_read(bytes, size, profile, error)
				      : folded_read((const char *)bytes, size, profile, error);
}

/* zlib passes a file that is not packed straight through. */
static bool read_unpacked(gzFile file, GByteArray *bytes, GError **error)
{
	int size;
	int status;

	do {
		guint length = bytes->len;

		if (length > MAX_INPUT_SIZE)
			return fail(error, "it is over the limit of 1 GiB, unpacked");
		g_byte_array_set_size(bytes, length + CHUNK_SIZE);
		size = gzread(file, bytes->data + length, CHUNK_SIZE);
		g_byte_array_set_size(bytes, length + (guint)MAX(size, 0));
	} while (size > 0);
	gzerror(file, &status);
	if (status == Z_ERRNO)
		return fail(error, "%s", g_strerror(errno));
	return status == Z_OK ||
	       fail(error, "it is %s", status == Z_BUF_ERROR ? "cut short" : "corrupt");
}

bool input_file_read(const char *path, struct profile **profile, GError **error)
{
	gzFile file = strcmp(path, "-") ? gzopen(path, "rbe") : gzdopen(dup(STDIN_FILENO), "rb");
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	bool succeeded =
		file ? read_unpacked(file, bytes, error) : fail(error, "%s", g_strerror(errno));

	gzclose(file);
	if (succeeded && input_parse(bytes->data, bytes->len, profile, error))
		return true;
	g_prefix_error(error, "cannot read %s: ", path);
	return false;
}
