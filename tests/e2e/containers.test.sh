# shellcheck shell=bash
# shellcheck disable=SC2016 # $PPID and $$ are for the shells that the tests start.
# Targets with their own users, pids, /tmp or root.
# This suite also runs in the VMs, so it uses only the project's own workloads.

# shellcheck source=tests/e2e/jit_lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/jit_lib.sh"

CONTAINER=(unshare --pid --fork --mount-proc)
# The new /tmp hides the old one, but for the working directory.
WITH_PRIVATE_TMP=(unshare --mount sh -c 'exec 3</tmp/bin/fake_jit && mount -t tmpfs private /tmp &&
	cat <&3 >/tmp/fake_jit && chmod +x /tmp/fake_jit && exec /tmp/fake_jit "$@"' sh)

# give_map PID OWNER: once the process is called byOWNER, writes its map and lets it run.
give_map() {
	await grep -qx "by$2" "/proc/$1/comm"
	map_line 0 given_code >map
	chown "$2" map
	mv map "/tmp/perf-$1.map"
	touch "$2"
}

test_map_owners() {
	record_all
	as_nobody fake_jit rename own compile 0 own_code run 0 120
	local owner
	for owner in 0 12345; do
		setpriv --reuid "$NOBODY" fake_jit rename "by$owner" emit 0 await $owner run 0 120 &
		give_map $! $owner
		wait $!
	done
	finish_recording
	expect_named own own_code
	expect_named by0 given_code
	expect_unnamed by12345
	expect_said "by12345, pid $!: ignored /tmp/perf-$!.map: its owner is uid 12345, but the process runs as uid $NOBODY"
	expect "no change of owner" "$(stat -c %u /tmp/perf-$!.map) == 12345"
}

# Starts fake_jit as uid 7 of a namespace whose ids from 0 on are ours from 100000 on.
start_in_user_namespace() {
	unshare --user --keep-caps sh -c 'read -r _ <mapped; exec setpriv --reuid 7 fake_jit "$@"' sh "$@" &
	{ echo '0 100000 65536' >/proc/$!/uid_map; } 3>mapped
}

test_map_owners_in_a_user_namespace() {
	mkfifo mapped
	record_all
	start_in_user_namespace rename own compile 0 own_code run 0 120
	wait $!
	local owner
	for owner in 100000 100008; do
		start_in_user_namespace rename "by$owner" emit 0 await $owner run 0 300
		give_map $! $owner
		wait $!
	done
	finish_recording
	expect_named own own_code
	expect_named by100000 given_code
	expect_unnamed by100008
	expect_said 'its owner is uid 100008, but the process runs as uid 100007'
}

test_containers_with_the_same_pid_and_a_decoy() {
	record_all
	local name pids=() pid
	for name in first second; do
		"${CONTAINER[@]}" "${WITH_PRIVATE_TMP[@]}" rename $name compile 0 ${name}_code \
			touch $name await go run 0 200 &
		pids+=($!)
		await test -e $name
	done
	for pid in /proc/[0-9]*; do
		map_line 0 decoy_code >"/tmp/perf-${pid#/proc/}.map"
	done
	touch go
	wait "${pids[@]}"
	finish_recording
	expect_named first first_code
	expect_named second second_code
	expect_none decoy
}

record_in_a_namespace() {
	record_all --native --split pid
	with_pid 500 fake_jit rename beside compile 0 beside_code run 0 150
	# This /proc is still the one of jitprof's namespace.
	unshare --pid --fork sh -c 'read -r pid rest </proc/self/stat && echo "$pid" >deeper_pid &&
		exec fake_jit rename deeper compile 0 deeper_code run 0 150'
	finish_recording
}

test_pid_namespaces_beside_deeper_and_outside() {
	# The one outside has the same pid as the one beside.
	with_pid 500 fake_jit rename outside map . compile 0 outside_code touch ready run 0 100000 &
	await test -e ready
	"${CONTAINER[@]}" bash -ec "$(declare -f); record_in_a_namespace"
	expect_named beside-500 beside_code
	expect_named "deeper-$(<deeper_pid)" deeper_code
	expect_none outside
}

test_private_tmp_and_chroot_with_an_exit() {
	make_root root
	record_all
	"${WITH_PRIVATE_TMP[@]}" rename private compile 0 private_code run 0 200
	chroot root /fake_jit rename jailed compile 0 jailed_code run 0 200
	# Its only line comes as it exits and takes its /tmp with it.
	"${WITH_PRIVATE_TMP[@]}" rename buffered buffered compile 0 buffered_code run 0 200
	finish_recording
	expect_named private private_code
	expect_named jailed jailed_code
	expect_named buffered buffered_code
}

test_chroot_from_before_the_recording() {
	make_root root
	chroot root /fake_jit compile 0 jailed_code touch ready await go run 0 200 &
	local target=$!
	await test -e root/ready
	map_line 0 decoy_code >/tmp/perf-$target.map
	start_recording -p $target -F 999
	touch root/go
	wait $target
	finish_recording
	expect_named fake_jit jailed_code
}

test_tmp_that_is_made_anew() {
	make_root root
	record_all
	chroot root /fake_jit rename old compile 0 old_code run 0 150 touch ready await never &
	await test -e root/ready
	mv root/tmp root/old
	mkdir root/tmp
	chroot root /fake_jit rename new compile 0 new_code run 0 150
	finish_recording
	expect_named old old_code
	expect_named new new_code
}
