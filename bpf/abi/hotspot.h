/* HotSpot's probe. Its section is the 32-bit count of unloaded classes. */
#pragma once

#include <linux/types.h>

#define CLASS_NAME_SIZE 1015

struct hotspot_probe {
	__u64 unloads_address; /* or 0 */
	/* Where a Klass has its name. */
	__u32 class_name;
	__u32 symbol_length;
	__u64 symbol_text;
	__u64 is_urgent; /* each sample wakes user space */
};
