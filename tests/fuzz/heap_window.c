/* Walks any bytes as a window on a heap in which most small numbers are classes, and weighs them.
 */
#include "tests/fuzz/common/fuzz.h"
#include "user/runtime/interpreter/copies.h"
#include "user/source/alloc/calibration.h"
#include "user/source/alloc/object_walk.h"

#define WINDOW_SIZE 256

static uint64_t class_of(void *state G_GNUC_UNUSED, struct bytes object)
{
	return number_in(object, 0, 1);
}

static bool read_class(void *state G_GNUC_UNUSED, uint64_t address, struct object_class *class)
{
	if (address % 5 == 0)
		return false;
	*class = (struct object_class){ .name = g_strdup_printf("%" G_GUINT64_FORMAT, address % 8),
					.size = address % 64,
					.element_size = address / 128 * (address % 9),
					.length_offset = address % 24,
					.length_mask = address % 2 ? UINT32_MAX : 15,
					.alignment = address % 20,
					.is_size_unsure = address % 3 == 0 };
	return true;
}

static void add_object(const char *class, uint64_t size, void *calibration)
{
	struct stratum *stratum = calibration_stratum(calibration, class, size);

	calibration_add_object(calibration, stratum, size);
	if (size % 3)
		calibration_add_hit(calibration, stratum, WINDOW_SIZE);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static const struct allocation_ops ops = { .class_of = class_of, .read_class = read_class };
	struct object_walker walker = { .ops = &ops };
	struct calibration calibration;
	double sum = 0;

	calibration_init(&calibration);
	for (size_t at = 0; at < size; at += WINDOW_SIZE) {
		struct heap_copy copy = {
			.bytes = { bytes + at, MIN(size - at, WINDOW_SIZE + MAX_HEADER_SIZE) },
			.size = WINDOW_SIZE,
			.extent = size - at,
			.starts_with_object = !at,
		};

		walker.time += SECOND / 3;
		object_walk(&walker, &copy, add_object, &calibration);
		calibration_end_window(&calibration, WINDOW_SIZE, 1);
	}
	calibration_solve(&calibration);
	for (guint i = 0; i < calibration.strata->len; i++) {
		const struct stratum *stratum = calibration.strata->pdata[i];

		sum += stratum->hit_bytes * stratum->factor + stratum->stackless;
	}
	g_assert(ABS(sum - calibration.hit_bytes) < 1);
	calibration_clear(&calibration);
	object_walker_clear(&walker);
	return 0;
}
