#include "user/record/truncations.h"

enum cause cause_of_truncation(const struct unwinder *unwinder)
{
	return unwinder->truncation;
}
