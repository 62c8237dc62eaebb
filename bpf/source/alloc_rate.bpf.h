/* Bounds how many records -e alloc sends. Those that stand for more bytes are likelier to go. */
#pragma once

#include "bpf/core/ring.bpf.h"

#define RATE_PERIOD (NANOSECONDS / 10)
#define MIN_RECORDS_IN_PERIOD 8

/* A race between threads only changes the rate: a record's weight follows from its own threshold.
 */
struct byte_rate {
	__u64 started_at;
	__u64 bytes;
	__u64 records;
	__u64 threshold;
};

/* The weight of a record of these bytes, or 0 if they are to be passed over. */
__noinline __u64 weigh(struct byte_rate *rate, __u64 interval, __u64 bytes, __u64 now)
{
	if (!rate || !bytes)
		return 0;

	__u64 threshold = rate->threshold;
	__u64 started_at = rate->started_at;
	/* Another thread may have started a period since this one read the clock. */
	__u64 elapsed = now > started_at ? now - started_at : 1;
	__u64 random = (__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();
	bool is_taken = random % (threshold + 1) <= bytes;
	__u64 quota = RATE_PERIOD / interval + MIN_RECORDS_IN_PERIOD;

	rate->bytes += bytes;
	rate->records += is_taken;
	if (elapsed > quota * interval || rate->records >= quota) {
		rate->threshold = (rate->bytes >> 10) * interval / elapsed << 10;
		rate->started_at = now;
		rate->bytes = rate->records = 0;
	}
	if (!is_taken)
		return 0;
	return bytes > threshold ? bytes : threshold;
}

static __always_inline __u64 thin_out(__u64 weight)
{
	__u64 factor = ring_pressure();

	return bpf_get_prandom_u32() & (factor - 1) ? 0 : weight * factor;
}
