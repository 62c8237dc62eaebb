#include "user/runtime/erlang/layout.h"

#ifdef ARCH_aarch64
/* A process has no frame pointer here, so its fields come a word earlier. */
static const struct erlang_layout layouts[] = {
	{ .release = 25,
	  .process_heap = 120,
	  .process_heap_end = 128,
	  .process_pc = 248,
	  .process_reductions = 272,
	  .process_mfa = 464,
	  .header_md5 = 80,
	  .header_functions = 96 },
};
#else
#define PROCESS_OF_25                                                                              \
	.process_heap = 128, .process_heap_end = 136, .process_pc = 256,                           \
	.process_reductions = 280, .process_mfa = 472
#define PROCESS_OF_27                                                                              \
	.process_heap = 192, .process_heap_end = 200, .process_pc = 248,                           \
	.process_reductions = 272, .process_mfa = 464

static const struct erlang_layout layouts[] = {
	{ .release = 25, PROCESS_OF_25, .header_md5 = 80, .header_functions = 96 },
	{ .release = 26, PROCESS_OF_25, .header_md5 = 80, .header_functions = 96 },
	{ .release = 27, PROCESS_OF_27, .header_md5 = 120, .header_functions = 136 },
	{ .release = 28,
	  PROCESS_OF_27,
	  .header_md5 = 136,
	  .header_functions = 152,
	  .atoms_are_binaries = true },
	{ .release = 29,
	  PROCESS_OF_27,
	  .header_md5 = 136,
	  .header_functions = 152,
	  .atoms_are_binaries = true },
};
#endif

const struct erlang_layout *erlang_layout_of(unsigned int release)
{
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
		if (layouts[i].release == release)
			return &layouts[i];
	}
	return NULL;
}
