#include "user/runtime/v8/processor.h"

#define MAX_GETTER_SIZE 32

/* It may have a prologue, and then has: mov rax, [rip + distance] */
uint64_t v8_variable_of_getter(const struct elf_file *file, uint64_t getter)
{
	static const uint8_t load[] = { 0x48, 0x8b, 0x05 };
	uint8_t bytes[MAX_GETTER_SIZE];
	int32_t distance;

	if (elf_file_read(file, getter, bytes, sizeof(bytes)) != sizeof(bytes))
		return 0;

	const uint8_t *found = memmem(bytes, sizeof(bytes) - sizeof(distance), load, sizeof(load));

	if (!found)
		return 0;
	memcpy(&distance, found + sizeof(load), sizeof(distance));
	return getter + (uint64_t)(found - bytes + distance) + sizeof(load) + sizeof(distance);
}
