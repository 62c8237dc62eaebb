/* The tables in which HotSpot describes its own data structures to debuggers. */
#pragma once

#include "user/process/memory.h"

/* The variables that libjvm exports about the tables. */
enum vm_export {
	EXPORT_FIELDS,
	EXPORT_FIELD_STRIDE,
	EXPORT_FIELD_TYPE_NAME,
	EXPORT_FIELD_NAME,
	EXPORT_FIELD_C_TYPE,
	EXPORT_FIELD_IS_STATIC,
	EXPORT_FIELD_OFFSET,
	EXPORT_FIELD_ADDRESS,
	EXPORT_TYPES,
	EXPORT_TYPE_STRIDE,
	EXPORT_TYPE_NAME,
	EXPORT_TYPE_SIZE,
	EXPORT_COUNT,
};

struct vm_exports {
	uint64_t addresses[EXPORT_COUNT];
	uint64_t redefinition_counter; /* 0 if libjvm was stripped of its other symbols */
};

struct vm_field {
	bool exists;
	bool is_handle; /* it points at a reference to a Java object */
	uint8_t width;
	uint64_t offset; /* a static field's address, or a type's size */
};

/* The addresses of counters that tell when code is freed, or 0. A JVM that sweeps uses only that.
 */
struct code_counters {
	uint64_t markings;
	uint64_t sweeps;
};

/* Gives addresses in the file. */
struct vm_exports vm_exports_of(const struct elf_file *libjvm, struct code_counters *counters);

/* Turns those addresses into a process's. */
struct vm_exports vm_exports_moved(const struct vm_exports *in_file, uint64_t bias);

/* Returns vm_fields by "Type::field" and sizes by "Type", or NULL before the relocation. */
GHashTable *vm_structs_read(struct process *process, const struct vm_exports *exports);

/* Returns a field of the process's object at `base`, or 0. Narrow fields are signed. */
int64_t vm_read(struct process *process, uint64_t base, struct vm_field field);

/* Does the same with a copy of the object. */
int64_t vm_extract(const uint8_t *object, size_t size, struct vm_field field);

uint64_t vm_read_word(struct process *process, uint64_t address);

/* A string that cannot be read is empty, and one that is too long is cut. */
void vm_read_string(struct process *process, uint64_t address, char *buffer, size_t size);
