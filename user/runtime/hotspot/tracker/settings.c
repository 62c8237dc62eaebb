#include "user/runtime/hotspot/tracker/settings.h"

#include "user/runtime/hotspot/flags.h"

static uint64_t flag_address(const struct jvm *jvm, const char *name)
{
	uint64_t row = flag_find(jvm, name);

	return row ? (uint64_t)vm_read(jvm->process, row, jvm->layout.flag_address) : 0;
}

static bool is_generational_shenandoah(const struct jvm *jvm)
{
	uint64_t text = vm_read_word(jvm->process, flag_address(jvm, "ShenandoahGCMode"));
	char mode[sizeof("generational")];

	return process_read(jvm->process, text, mode, sizeof(mode)) &&
	       !memcmp(mode, "generational", sizeof(mode));
}

/* Shenandoah is never asked, as it would then clear all soft references. */
void settings_choose_collector(const struct jvm *jvm, struct agent_settings *settings)
{
	if (flag_is_on(jvm, "UseG1GC", false)) {
		settings->collector = COLLECTOR_G1;
		settings->overrides[0] = (struct flag_override){
			.address = flag_address(jvm, "ExplicitGCInvokesConcurrent"), .value = true
		};
		settings->may_collect = settings->overrides[0].address != 0;
	} else if (flag_is_on(jvm, "UseSerialGC", false) ||
		   flag_is_on(jvm, "UseParallelGC", false)) {
		settings->collector = COLLECTOR_STOPPING;
		settings->may_collect = true;
	} else if (flag_is_on(jvm, "UseZGC", false)) {
		settings->collector = COLLECTOR_CONCURRENT;
		settings->may_collect = true;
	} else if (flag_is_on(jvm, "UseShenandoahGC", false) && !is_generational_shenandoah(jvm)) {
		settings->collector = COLLECTOR_CONCURRENT;
	}
	settings->may_collect &= !flag_is_on(jvm, "DisableExplicitGC", true);
	settings->overrides[1] =
		(struct flag_override){ .address = flag_address(jvm, "MaxHeapFreeRatio"),
					.value = 100 };
}
