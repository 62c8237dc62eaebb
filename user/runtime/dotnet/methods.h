/* Names a method from its MethodDesc. */
#pragma once

#include "resolve/names/tiers.h"
#include "user/runtime/dotnet/modules.h"

struct clr_method {
	uint64_t address;
	uint64_t type;
	struct clr_module *module; /* NULL for a dynamic method */
	uint32_t row;
	bool is_generic; /* or of a generic type */
	bool is_tiered;
};

struct method_names {
	char *shown;
	char *raw; /* the runtime's own, if that is another */
};

bool method_read(struct clr *clr, uint64_t address, struct clr_method *method);

/* The names are NULL if they cannot be read. */
struct method_names method_read_names(struct clr *clr, const struct clr_method *method);
void method_names_clear(struct method_names *names);

/* Returns the tier of the method's jitted code that starts there. */
const struct tier *method_tier(const struct clr *clr, const struct clr_method *method,
			       uint64_t start, bool may_be_unoptimised);
