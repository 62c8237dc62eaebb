# shellcheck shell=bash
# What jitprof finds out about the kernel before it samples.

# The kernel then calls itself 2.6, so its version vouches for nothing.
as_linux_2_6() {
	setarch "$(uname -m)" --uname-2.6 "$@"
}

# pretend_kallsyms LINE...
pretend_kallsyms() {
	printf '%s\n' "$@" >kallsyms
	mount --bind kallsyms /proc/kallsyms
}

test_old_version_number_is_no_obstacle() {
	as_linux_2_6 jitprof -o out.folded -F 499 -- native kernel 200 2>messages
	expect_share 90 "^native;$FROM_MAIN;read_zeroes;.*;vfs_read" vfs_read
	expect_not_in messages warning
}

# Another function's code stands in for a check of user copies that lacks the fix.
test_kernel_that_can_deadlock_is_refused_unless_forced() {
	local address
	address=$(grep -m 1 ' T schedule$' /proc/kallsyms | cut -d ' ' -f 1)
	pretend_kallsyms "$address T __check_object_size" "$address T find_vmap_area"
	expect_refusal 1 'Linux 2.6.* can deadlock.*; upgrade' as_linux_2_6 jitprof -- touch started
	[[ ! -e started ]] || fail "the command ran"
	as_linux_2_6 jitprof --force -o out.folded -F 499 -- native kernel 100 2>messages
	expect_said 'warning: --force has overridden this: .*can deadlock'
	expect_some "^native;$FROM_MAIN;read_zeroes"
}

test_suspect_kernel_with_hidden_addresses_is_refused() {
	pretend_kallsyms '0000000000000000 T __check_object_size' '0000000000000000 T find_vmap_area'
	expect_refusal 1 'cannot tell whether .* can deadlock.*CAP_SYSLOG.*--force' as_linux_2_6 jitprof -- true
}

test_seccomp_filter_is_named() {
	expect_refusal 1 'seccomp filter blocks bpf;' without_call bpf EPERM jitprof -- true
	expect_refusal 1 'seccomp filter blocks perf_event_open;' without_call perf_event_open ENOSYS jitprof -- true
	expect_refusal 1 'seccomp filter blocks bpf and perf_event_open;' \
		without_call bpf kill without_call perf_event_open kill jitprof -- true
	without_call swapon kill jitprof -o out.folded -F 499 -- native kernel 100 2>messages
	expect_some "^native;$FROM_MAIN;read_zeroes"
}
