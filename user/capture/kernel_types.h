/*
 * The few of the kernel's types that the BPF programs use. libbpf would go through all 100,000
 * for each of them, which takes longer than the rest of jitprof's start.
 */
#pragma once

#include "resolve/base/base.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

struct btf;

/*
 * A BTF file with the kernel's structs of the same names as those in `used`, and all that they
 * hold. Every pointer in it is void *. Gives -1 if the kernel has a kind of type that is too new.
 */
int kernel_types_extract(const struct btf *used);
