# shellcheck shell=bash
# Cgroups, sysctls and privileges.
# shellcheck source=tests/e2e/vm/lib.sh
source "$ROOT/tests/e2e/vm/lib.sh"

CGROUPS=/sys/fs/cgroup
CONTAINER=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
OTHER_USER=1000

set_sysctl() {
	echo "$2" >"/proc/sys/kernel/$1"
}

# Each test starts from the same machine, however the one before it ended.
set_sysctl kptr_restrict 0
set_sysctl perf_event_paranoid 2
set_sysctl perf_event_mlock_kb 516
# Linux 5.10 counts BPF maps as locked memory.
[[ ! $IS_OLDEST_KERNEL ]] || ulimit -l unlimited

# start_jit NAME [WRAPPER...]: a JIT process in the function NAME, whose pid goes into JITS. It is
# stopped until sample_jits, because under emulation it would double the time that jitprof takes.
start_jit() {
	"${@:2}" fake_jit compile 0 "$1" run 0 1000000 &
	JITS+=("$!")
	await grep -q "$1" /tmp/perf-$!.map
	kill -STOP $!
}

sample_jits() {
	kill -CONT "${JITS[@]}"
	sleep 1
	kill -STOP "${JITS[@]}"
	finish_recording
}

start_jit_in_cgroup() {
	start_jit "$1"
	mkdir -p "$CGROUPS/$2"
	echo $! >"$CGROUPS/$2/cgroup.procs"
}

# with_capabilities CAPABILITY[,CAPABILITY...] COMMAND...: as nobody, with those and no other.
with_capabilities() {
	local list=+${1//,/,+}
	as_nobody --inh-caps "$list" --ambient-caps "$list" "${@:2}"
}

record_with() {
	with_capabilities "$1" jitprof -o out.folded --stats out.json "${@:2}" 2>messages ||
		fail "jitprof exited with $?"
}

# The distinct KEY=VALUE labels on the samples of a pprof file. Without the schema, some packed
# numbers look like labels too.
labels_in() {
	gzip -dc "$1" | protoc-c --decode_raw | awk '
		/^[0-9]+ \{/ { field = $1 }
		/^  [0-9]+ \{/ { in_label = field == 2 && $1 == 3 }
		/^6[: ]/ { text = $0; gsub(/^6: "|"$/, "", text); strings[n++] = text }
		in_label && /^    1: / { key = $2 }
		in_label && /^    2: / { labels[key, $2] }
		END { for (label in labels) { split(label, at, SUBSEP); print strings[at[1]] "=" strings[at[2]] } }'
}

bpf_objects() {
	bpftool prog list
	bpftool map list
	bpftool link list
}

has_no_bpf_objects() {
	! bpf_objects | grep -E 'take_sample|follow_|raw_tracepoint|jitprof_ring|settings|targets'
}

test_cgroup_takes_what_is_under_it_and_nothing_else() {
	start_jit_in_cgroup direct service
	start_jit_in_cgroup nested service/a/b
	start_jit_in_cgroup outside service2
	start_recording --cgroup "$CGROUPS/service" -F 999
	sample_jits
	expect_whole_and_named direct
	expect_whole_and_named nested
	expect_none outside
	expect "two processes" "$(counter processes) == 2"
}

test_cgroup_takes_a_process_that_joins_later() {
	mkdir "$CGROUPS/empty"
	start_recording --cgroup "$CGROUPS/empty" -F 499
	fake_jit compile 0 before run 0 200 sh "echo \$PPID >$CGROUPS/empty/cgroup.procs" compile 1 after run 1 500
	finish_recording
	expect_whole_and_named after
	expect_none before
}

test_bad_cgroup_path() {
	expect_refusal 1 'cannot open the cgroup .*/absent: No such file' jitprof --cgroup "$CGROUPS/absent" -d 1
	mkdir version1
	mount -t cgroup -o none,name=old old version1
	expect_refusal 1 'version1 is not a version 2 cgroup' jitprof --cgroup version1 -d 1
}

test_container_is_labelled() {
	local scope=system.slice/docker-$CONTAINER.scope
	start_jit_in_cgroup contained "$scope"
	start_jit_in_cgroup plain system.slice/plain.service
	start_recording -a -o out.pb.gz -o out.txt
	sample_jits
	labels_in out.pb.gz >labels
	expect_in labels "^container_id=$CONTAINER\$"
	expect_in labels "^cgroup=/$scope\$"
	expect_in labels '^cgroup=/system.slice/plain.service$'
	expect "one container" "$(grep -c ^container_id= labels) == 1"
	expect_in out.txt " fake_jit \(container ${CONTAINER:0:12}\)\$"
	expect_in out.txt " ${JITS[1]} .* fake_jit\$"
}

test_hidden_kernel_addresses() {
	set_sysctl kptr_restrict 2
	record -- native kernel 400
	expect_share 90 "^native;$FROM_MAIN;read_zeroes;$IN_READ;\[kernel\]" read_zeroes
	expect_none 'vfs_read|entry_SYSCALL'
	expect_said 'hint: kernel frames have no names.*kptr_restrict'
}

test_paranoid_3_takes_sys_admin() {
	set_sysctl perf_event_paranoid 3
	expect_refusal 1 'perf_event_paranoid is 3.*Debian.*CAP_SYS_ADMIN' with_capabilities bpf,perfmon jitprof -- true
	record_with sys_admin -- fake_jit compile 0 hot run 0 300
	expect_whole_and_named hot
}

# Debian's kernels treat this level as Ubuntu's do.
test_paranoid_4_is_called_ubuntus() {
	set_sysctl perf_event_paranoid 4
	expect_refusal 1 'perf_event_paranoid is 4.*Ubuntu.*CAP_SYS_ADMIN' with_capabilities bpf,perfmon jitprof -- true
}

test_paranoid_2_takes_bpf_and_perfmon() {
	expect_refusal 1 'missing CAP_BPF and CAP_PERFMON;' as_nobody jitprof -- true
	expect_refusal 1 'missing CAP_BPF;' with_capabilities perfmon jitprof -- true
	expect_refusal 1 'missing CAP_PERFMON;' with_capabilities bpf jitprof -- true
	record_with bpf,perfmon -- fake_jit compile 0 hot run 0 300
	expect_whole_and_named hot
}

test_another_user_takes_ptrace_and_read_search() {
	umask 077
	start_jit hot setpriv --reuid "$OTHER_USER" --regid "$OTHER_USER" --clear-groups
	umask 022
	kill -CONT $!
	record_with bpf,perfmon,dac_read_search -p $! -d 0.2
	expect_said 'warning: fake_jit.*CAP_SYS_PTRACE'
	record_with bpf,perfmon,sys_ptrace -p $! -d 0.2
	expect_said 'warning: fake_jit.*CAP_DAC_READ_SEARCH'
	record_with bpf,perfmon,sys_ptrace,dac_read_search -p $! -d 1 -F 499
	expect_whole_and_named hot
	expect_not_in messages warning
}

test_kernel_names_take_syslog() {
	record_with bpf,perfmon -- native kernel 200
	expect_some 'read_zeroes;.*\[kernel\]'
	expect_said 'hint: kernel frames have no names.*CAP_SYSLOG'
	record_with bpf,perfmon,syslog -- native kernel 200
	expect_some 'read_zeroes;.*;vfs_read'
	expect_not_in messages CAP_SYSLOG
}

test_no_memory_to_lock() {
	local capability=CAP_IPC_LOCK
	[[ ! $IS_OLDEST_KERNEL ]] || capability=CAP_SYS_RESOURCE
	set_sysctl perf_event_mlock_kb 4
	expect_refusal 1 "cannot lock .*ulimit -l.*$capability" \
		with_capabilities bpf,perfmon prlimit --memlock=0 jitprof -- true
}

test_root_of_a_user_namespace() {
	expect_refusal 1 'no privilege to load BPF programs.*user namespace' unshare --map-root-user jitprof -- true
}

test_wall_time_in_a_cgroup() {
	start_jit_in_cgroup inside chosen/below
	start_jit_in_cgroup outside other
	record -e wall -d 1 --split pid --cgroup "$CGROUPS/chosen"
	expect_share 100 "^fake_jit-${JITS[0]};.*;do_signal_stop"
}

test_wall_time_far_below_a_cgroup() {
	start_jit_in_cgroup near "tall$(printf '/a%.0s' {1..254})"
	start_jit_in_cgroup too_far "tall$(printf '/a%.0s' {1..256})"
	start_recording -e wall --split pid,state --cgroup "$CGROUPS/tall"
	sleep 0.5
	kill -CONT "${JITS[1]}"
	await_cpu_time "${JITS[1]}" 300
	finish_recording
	expect_some "^fake_jit-${JITS[0]} .sleeping.;" 5
	expect_some "^fake_jit-${JITS[1]} .running.;" 5
	expect_none "^fake_jit-${JITS[1]} .(sleeping|runnable).;"
}

test_cut_kernel_stack_is_marked() {
	trap 'set_sysctl perf_event_max_stack 127' EXIT
	record -- native kernel 400
	expect_share 90 "$IN_READ;entry_SYSCALL_64" vfs_read
	set_sysctl perf_event_max_stack 3
	record -- native kernel 400
	expect_share 90 "^native;$FROM_MAIN;read_zeroes;.*;\[truncated\];" vfs_read
}

# The verifier gives up at a million, and other kernels count differently.
test_verifier_has_headroom_or_the_event_says_what_it_lacks() {
	local options processed
	mkdir "$CGROUPS/idle"
	for options in '-p 1' "--cgroup $CGROUPS/idle" '-p 1 --unwind fp' '-a -e wall' '-p 1 -e wall --unwind fp' '-a -e alloc'; do
		if [[ $IS_OLDEST_KERNEL && $options =~ -e\ [a-z]+ ]]; then
			# shellcheck disable=SC2086 # Several words.
			expect_refusal 1 "${BASH_REMATCH[0]} needs the BPF helper bpf_[a-z_]+, which Linux 5.10.* lacks" jitprof -d 0.01 $options
			continue
		fi
		# shellcheck disable=SC2086 # Several words.
		jitprof -v -d 0.01 -f text $options >/dev/null 2>messages || expect_said 'no HotSpot or Node process ran'
		processed=$(sed -n 's/^processed \([0-9]*\) insns.*/\1/p' messages | sort -n | tail -n 1)
		expect "headroom with $options" "$processed > 0 && $processed < 250000"
	done
}

# With a field missing from the kernel's types, libbpf leaves an instruction that the verifier rejects.
test_rejected_program() {
	sed s/self_exec_id/self_exec_no/ /sys/kernel/btf/vmlinux >types
	mount --bind types /sys/kernel/btf/vmlinux
	expect_refusal 1 "Linux $(uname -r | tr + .) rejected the BPF program.*--verbose" jitprof -- touch started
	[[ ! -e started ]] || fail "the command ran"
	expect "a failure" "$(jitprof -v -- true 2>messages || echo $?) == 1"
	expect_said 'BEGIN PROG LOAD LOG'
}

test_nothing_stays_attached_after_sigkill() {
	start_jit hot
	start_recording -p "${JITS[0]}"
	kill -CONT "${JITS[0]}"
	bpf_objects >objects
	expect_in objects take_sample
	expect_in objects sched_process_fork
	kill -KILL "$RECORDER"
	await has_no_bpf_objects
	expect_in "/proc/${JITS[0]}/status" '^State:.R'
}

test_map_and_program_on_overlayfs() {
	mkdir -p layers/{lower,upper,work} merged
	cp /tmp/bin/fake_jit layers/lower
	mount -t overlay -o lowerdir=layers/lower,upperdir=layers/upper,workdir=layers/work overlay merged
	unshare --mount sh -c 'mount --bind merged /tmp && exec /tmp/fake_jit churn 100000 2' &
	await test -s layers/upper/perf-$!.map
	record -p $! -d 3 -F 999
	expect_share 99.5 "^fake_jit;$FROM_MAIN;.*(call_gen_0;gen_0|call_gen_1;gen_1|call_gen_2;gen_2|call_gen_3;gen_3)" \
		';gen_[0-9]|\[jit\]'
}
