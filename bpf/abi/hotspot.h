/* HotSpot's probe. Its section has the low 32 bits of the first counter, and perhaps the second's.
 */
#pragma once

#include <linux/types.h>

#define CLASS_NAME_SIZE 1015

struct hotspot_probe {
	__u64 unloads_address;	  /* or 0 */
	__u64 code_epoch_address; /* or 0; that changes before code that is running can be freed */
	/* Where a Klass has its name. */
	__u16 class_name;
	__u16 symbol_length;
	__u16 symbol_text;
	__u16 is_urgent; /* each sample wakes user space */
	/* These are in a Thread. Its count of bytes leaves out the TLAB that is in use. */
	__u16 allocated_bytes;
	__u16 tlab_start;
	__u16 tlab_top;
	__u16 tlab_end;
};
