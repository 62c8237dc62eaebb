#include "user/runtime/ruby/processor.h"

/* Nothing is assumed of YJIT's frame here. Its code is followed as any other generated code is. */
enum step ruby_leave_yjit(struct unwinder *unwinder G_GNUC_UNUSED,
			  struct cursor *cursor G_GNUC_UNUSED,
			  const struct mapped_file *file G_GNUC_UNUSED,
			  uint64_t context G_GNUC_UNUSED)
{
	return STEP_FAILED;
}
