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
}

# As on RHEL 8. The filter itself is no reason to refuse.
test_recording_ends_with_its_target_without_pidfds() {
	fake_jit await start compile 0 hot run 0 300 &
	local target=$!
	without_call pidfd_open ENOSYS jitprof -o out.folded -F 499 -p "$target" 2>messages &
	await is_sampling $!
	touch start
	wait $!
	expect_some "^fake_jit;$FROM_MAIN;.*;hot" 50
	expect_refusal 1 'no such process' without_call pidfd_open ENOSYS jitprof -p 99999
}

# The longer name takes a byte from the next one, of a field that jitprof does not read.
test_start_time_is_found_under_its_older_name() {
	LC_ALL=C sed 's/\x00start_boottime\x00./\x00real_start_time\x00/' /sys/kernel/btf/vmlinux >types
	expect_in types real_start_time
	mount --bind types /sys/kernel/btf/vmlinux
	record -F 499 -- fake_jit compile 0 hot run 0 200
	expect_share 99 "^fake_jit;$FROM_MAIN;.*;hot" ';hot|\[jit\]'
}
