/* The one BPF object. A program whose section starts with "?" is loaded only if its source asks. */
#include "bpf/core/queries.bpf.h"
#include "bpf/source/alloc.bpf.h"
#include "bpf/source/heap.bpf.h"
#include "bpf/source/perf.bpf.h"
#include "bpf/source/wall.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
