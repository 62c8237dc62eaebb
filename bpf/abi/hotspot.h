/* HotSpot's probe. Its section has the low 32 bits of the first counter, and perhaps the second's.
 */
#pragma once

#include <linux/types.h>

#define CLASS_NAME_SIZE 1015

struct hotspot_probe {
	__u64 unloads_address;	  /* or 0 */
	__u64 code_epoch_address; /* or 0; that changes before code that is running can be freed */
	/* Where a Klass has its name. */
	__u32 class_name;
	__u32 symbol_length;
	__u32 symbol_text;
	__u32 is_urgent; /* each sample wakes user space */
};
