# shellcheck shell=bash
# shellcheck disable=SC2016 # $PPID and $$ are for the shells that the tests start.
# Many processes, in containers, coming and going, and not to be trusted. This suite also runs in
# the VMs, so it uses only the project's own workloads, and waits for events and not for times.

CONTAINER=(unshare --pid --fork --mount-proc)
# The new /tmp hides the old one, but for the working directory.
WITH_PRIVATE_TMP=(unshare --mount sh -c 'exec 3</tmp/bin/fake_jit && mount -t tmpfs private /tmp &&
	cat <&3 >/tmp/fake_jit && chmod +x /tmp/fake_jit && exec /tmp/fake_jit "$@"' sh)
IN_JIT="$FROM_MAIN;.*run"

record_all() {
	start_recording -a -F 999 "$@"
}

# expect_named PROCESS NAME: all of the process's generated code has this name, on a whole stack.
expect_named() {
	expect_share 100 "^$1;$IN_JIT;$2(;|\$)" "^$1;(.*;run;([a-z]+_code|\[jit\])|\[truncated\];([a-z]+_code|\[jit\]))"
}

expect_unnamed() {
	expect_named "$1" '\[jit\]'
}

# A line for the code in a slot of fake_jit.
map_line() {
	printf '%x 40 %s\n' $((0x10000000 + $1 * 0x100)) "$2"
}

# A root directory with /fake_jit, its libraries and an empty /tmp.
make_root() {
	mkdir -p "$1/tmp"
	cp /tmp/bin/fake_jit "$1"
	LD_TRACE_LOADED_OBJECTS=1 fake_jit | awk '{ for (i = 1; i <= NF; i++) if ($i ~ /^\//) print $i }' |
		while read -r library; do
			mkdir -p "$1${library%/*}"
			cp "$library" "$1$library"
		done
}

# overwrite FILE OFFSET BYTES, with the bytes as printf's escapes.
overwrite() {
	printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# number_at FILE OFFSET SIZE
number_at() {
	echo $(($(od -An -j "$2" -N "$3" -t "u$3" "$1")))
}

test_native_process_is_left_out_until_asked_for() {
	record_all
	native chain 150
	fake_jit compile 0 hot_code run 0 150
	finish_recording
	expect_named fake_jit hot_code
	expect "no other process" "$(count .) == $(count '^fake_jit;')"
	expect "written plus lost is taken" "$(count .) + $(counter lost) == $(counter taken)"

	record_all --native
	native chain 150
	finish_recording
	expect_share 99 "^native;$FROM_MAIN;wl_outer;wl_middle;wl_leaf" wl_leaf
}

test_process_that_ends_unseen_is_reported() {
	fake_jit emit 0 touch ready await go run 0 200 &
	local unseen=$!
	await test -e ready
	kill -STOP "$unseen"
	record_all
	kill -STOP "$RECORDER"
	touch go
	kill -CONT "$unseen"
	wait "$unseen"
	kill -CONT "$RECORDER"
	fake_jit compile 0 hot_code run 0 150
	finish_recording
	expect_named fake_jit hot_code
	expect_said 'left out [0-9]{3} samples of processes that ended before they could be classified'
}

test_process_that_becomes_a_jit_is_picked_up() {
	record_all
	fake_jit spin 100 rename late compile 0 late_code run 0 400
	sh -c 'i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done; exec fake_jit compile 0 execed_code run 0 150'
	finish_recording
	expect_named late late_code
	expect_named fake_jit execed_code
	expect_none '^sh;'
}

test_descendants_present_future_and_reparented() {
	fake_jit rename stranger compile 0 stranger_code await go run 0 100 &
	fake_jit fork rename present compile 0 present_code touch ready await go run 0 150 touch 1 end \
		await go fork exec /tmp/bin/fake_jit rename future compile 0 future_code run 0 150 touch 2 end \
		fork exec /bin/sh -c 'fake_jit await orphaned rename orphan compile 0 orphan_code run 0 150 touch 3 &' end \
		await 1 await 2 wait touch orphaned await 3 &
	local target=$!
	await test -e ready
	start_recording -p $target -F 999
	touch go
	wait $target
	finish_recording
	expect_named present present_code
	expect_named future future_code
	expect_named orphan orphan_code
	expect_none stranger
}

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

expect_paths_right() {
	expect_share 100 "^paths;($FROM_MAIN;walk(;digit_[0-9])+|\[truncated\].*);check_[0-9]" ';check_[0-9]'
	expect "no wrong check digit" "$(awk -F '_' '/;walk;.*;check_[0-9]/ { sub(/.*;walk;/, "")
		wrong += ($2 + $3 + $4 + $5 + $6) % 10 != $7 + 0 } END { print wrong + 0 }' out.folded) == 0"
	expect "written plus lost is taken" "$(count .) + $(counter lost) == $(counter taken)"
}

test_many_call_paths() {
	record -F 1999 -- paths 1000
	expect_paths_right
	expect "most samples to have a path of their own" "$(grep -c ';check_[0-9]' out.folded) > $(count ';check_[0-9]') * 0.6"
	expect_share 40 ';walk;digit_0' ';check_[0-9]'
	expect_share 40 ';walk;digit_[1-4]' ';check_[0-9]'
}

test_many_call_paths_with_a_small_buffer() {
	start_recording --buffer 64k -F 1999 -- sh -c 'paths 200; kill -STOP $PPID; paths 200; kill -CONT $PPID; paths 200'
	wait "$RECORDER"
	expect_paths_right
	expect "a loss" "$(counter lost) > 0"
	expect_said '[1-9][0-9]* lost'
}

test_same_program_twice_and_exec() {
	cp /tmp/bin/native again
	record --split pid -- sh -c 'native chain 120; ./again chain 120; ./again chain 120
		fake_jit compile 0 old_code run 0 120 exec /tmp/bin/native recurse 120 3'
	expect_share 99 "^(native|again)[^;]*;$FROM_MAIN;(wl_outer;wl_middle|.*descend);wl_leaf" wl_leaf
	expect "four runs" "$(awk -F ';' '/wl_leaf/ && !seen[$1]++' out.folded | wc -l) == 4"
	expect_named 'fake_jit[^;]*' old_code
}

test_exec_leaves_the_old_names_behind() {
	record -- sh -c 'fake_jit compile 0 old_code run 0 120 exec /tmp/bin/fake_jit rename silent emit 0 run 0 120
		fake_jit compile 0 old_code compile 1 old_code run 0 120 exec /tmp/bin/fake_jit \
			rename appends compile 0 new_code run 0 120 rename unlisted emit 1 run 1 120'
	expect_named fake_jit old_code
	expect_unnamed silent
	expect_named appends new_code
	expect_unnamed unlisted
}

test_reused_pid_with_a_leftover_map() {
	record_all
	with_pid 500 fake_jit rename first compile 0 first_code compile 1 first_code run 0 120
	with_pid 500 fake_jit rename silent emit 0 run 0 120
	with_pid 500 native chain 120
	with_pid 500 fake_jit rename appends compile 0 new_code run 0 120 rename unlisted emit 1 run 1 120
	with_pid 500 fake_jit rename rewrites emit 0 sh 'echo 10000000 40 last_code >/tmp/perf-500.map' run 0 120
	finish_recording
	expect_named first first_code
	expect_unnamed silent
	expect_said 'silent, pid 500: ignored /tmp/perf-500.map: it is older than the process'
	expect_none '^native;'
	expect_named appends new_code
	expect_unnamed unlisted
	expect_named rewrites last_code
}

test_map_that_grew_after_its_last_sample_is_warned_of() {
	record_all
	with_pid 500 fake_jit rename first compile 0 first_code run 0 120 sh 'sleep 0.5' compile 1 late_code
	# Or it might see the map before the next process appends, and then it would know.
	kill -STOP "$RECORDER"
	sleep 0.1
	with_pid 500 fake_jit rename appends compile 0 new_code sh "kill -CONT $RECORDER" run 0 120
	finish_recording
	expect_named appends new_code
	expect_said 'appends, pid .*: /tmp/perf-500.map is older than the process, and old lines'
}

test_fifos_and_directories_in_place_of_files() {
	local make pids=()
	for make in mkfifo mkdir; do
		head -c 65536 /dev/zero >$make.code
		fake_jit rename $make file $make.code dump $make.dump emit 0 \
			sh "rm $make.code $make.dump; $make $make.code $make.dump /tmp/perf-\$PPID.map" \
			touch $make.ready await go run 0 120 &
		pids+=($!)
		await test -e $make.ready
	done
	record_all
	touch go
	fake_jit compile 0 good_code run 0 120
	wait "${pids[@]}"
	finish_recording
	expect_named fake_jit good_code
	for make in mkfifo mkdir; do
		expect_some "^$make;.*(\[jit\]|$make.code)"
		expect_said "$make, pid [0-9]+: ignored /tmp/perf-[0-9]+.map: it is not a regular file"
	done
}

list_tree() {
	ls -lRA --full-time "$@"
}

test_links_do_not_lead_out_of_the_root() {
	mkdir outside
	local root before
	for root in absolute relative tmp tmpdir dots inside; do
		make_root $root
	done
	ln -s /tmp/work/outside/perf-1.map absolute/tmp/perf-1.map
	ln -s ../../outside/perf-1.map relative/tmp/perf-1.map
	rmdir tmp/tmp
	ln -s ../outside tmp/tmp
	ln -s /tmp/work/outside tmpdir/scratch
	ln -s /real.map inside/tmp/perf-1.map
	touch inside/real.map
	mkdir dots/scratch

	local directory
	for root in absolute relative tmp tmpdir dots inside; do
		directory=/scratch
		[[ $root != dots ]] || directory=/scratch/../../outside
		TMPDIR=$directory unshare --pid --fork chroot $root /fake_jit rename $root emit 0 \
			touch ready await go run 0 120 touch finished await never &
		await test -e $root/ready
	done
	map_line 0 marker_code >outside/perf-1.map
	map_line 0 inside_code >inside/real.map
	before=$(list_tree outside)
	record_all -o out.pb.gz
	touch {absolute,relative,tmp,tmpdir,dots,inside}/go
	for root in absolute relative tmp tmpdir dots inside; do
		await test -e $root/finished
	done
	finish_recording
	for root in absolute relative tmp tmpdir dots; do
		expect_unnamed $root
	done
	expect_named inside inside_code
	expect_said "ignored /tmp/perf-1.map: it links to no file inside the process's root"
	expect_not_in messages marker
	[[ $(list_tree outside) == "$before" ]] || fail "the marker has changed"
}

test_map_in_tmpdir_and_jitdump_elsewhere() {
	mkdir scratch dumps
	record_all
	TMPDIR=$PWD/scratch fake_jit rename mapped map scratch compile 0 mapped_code run 0 300
	fake_jit rename dumped dump dumps/jit-1.dump compile 0 dumped_code run 0 120
	finish_recording
	expect_named mapped mapped_code
	expect_named dumped dumped_code
}

test_nothing_is_written_in_the_targets_tree() {
	make_root root
	chroot root /fake_jit compile 0 hot_code touch ready await /gate/go run 0 150 &
	local target=$! before
	await test -e root/ready
	mkdir gate
	mkdir root/gate
	mount --bind gate root/gate
	before=$(list_tree -I gate root)
	start_recording -p $target -F 999
	touch gate/go
	wait $target
	finish_recording
	expect_named fake_jit hot_code
	[[ $(list_tree -I gate root) == "$before" ]] || fail "the tree has changed"
}

test_malformed_elf_files() {
	local name headers last names=(past_end entry_size huge_count huge_section unterminated cut)
	for name in "${names[@]}"; do
		cp /tmp/bin/native "$name"
	done
	# The last three sections are .symtab, .strtab and .shstrtab.
	headers=$(number_at cut 40 8)
	last=$((headers + 64 * ($(number_at cut 60 2) - 1)))
	overwrite past_end 40 '\0\0\0\0\0\0\0\x7f'
	overwrite entry_size 58 '\0\0'
	overwrite entry_size $((last - 128 + 56)) '\0\0\0\0\0\0\0\0'
	overwrite huge_count 60 '\0\0'
	overwrite huge_count $((headers + 32)) '\xff\xff\xff\x7f'
	overwrite huge_section $((last - 128 + 32)) '\0\0\0\0\0\x7f'
	overwrite unterminated $((last - 64 + 32)) '\x02\0\0\0'
	truncate -s $((headers + 100)) cut
	record -- sh -c 'for name; do ./$name chain 100; done; native chain 100' sh "${names[@]}"
	expect_share 99 "^native;$FROM_MAIN;wl_outer;wl_middle;wl_leaf" '^native;.*wl_leaf'
	for name in "${names[@]}"; do
		expect_share 80 ";($name\+0x[0-9a-f]+|wl_leaf)(;|\$)" "^$name;"
	done
}

test_elf_file_truncated_while_in_use() {
	# The first samples open the file; only the later ones are in it.
	cp /tmp/bin/native library
	truncate -s +64K library
	record -- fake_jit file library spin 100 sh 'truncate -s 4096 library' emit 0 run 0 120 \
		sh ': >library' memory private compile 0 good_code rename after run 0 120
	expect_some '^fake_jit;.*library\+0x'
	expect_named after good_code
}

test_forked_child_has_its_parents_names_as_of_the_fork() {
	record -- fake_jit compile 0 old_code run 0 300 \
		fork rename child await reused run 0 120 rename unlisted emit 1 run 1 120 \
		rename recompiled compile 0 own_code run 0 120 end \
		compile 0 new_code compile 1 other_code touch reused rename parent run 0 120 wait
	expect_named fake_jit old_code
	expect_named child old_code
	expect_unnamed unlisted
	expect_named recompiled own_code
	expect_named parent new_code
}

test_child_of_a_parent_that_was_never_sampled() {
	fake_jit compile 0 kept_code compile 1 old_code fork await go rename kept run 0 120 rename reused run 1 120 end \
		compile 1 new_code touch ready wait &
	local target=$!
	await test -e ready
	start_recording -p $target -F 999
	touch go
	wait $target
	finish_recording
	expect_named kept kept_code
	expect_named reused '(old_code|\[jit\])'
}

test_child_outlives_its_parents_map() {
	record -- sh -c 'fake_jit compile 0 old_code fork rename child run 0 120 touch sampled await go run 0 300 end \
		await sampled sh "echo 10000000 40 new_code >/tmp/perf-\$PPID.map" touch go wait'
	expect_named child '(old_code|\[jit\])'
	expect_some '^child;.*;old_code'
}

test_forked_child_follows_shared_code() {
	record -- fake_jit memory shared compile 0 old_code run 0 120 \
		fork rename child await reused run 0 150 end compile 0 new_code touch reused wait
	expect_some "^child;$IN_JIT;new_code" 100
	expect_none '^child;.*old_code'
}

test_main_thread_exits_first() {
	fake_jit rename early compile 0 early_code thread await go run 0 150 &
	local target=$!
	await grep -q '^State:.Z' /proc/$target/status
	record_all
	touch go
	wait $target
	fake_jit rename late compile 0 old_code run 0 50 thread sleep 300 compile 0 late_code run 0 150
	finish_recording
	expect_share 100 '^early;[^[][^;]*;[^;]*;interpret;run;early_code' '^early;.*(_code|\[jit\])'
	expect_share 100 '^late;[^[][^;]*;[^;]*;interpret;run;late_code' '^late;.*(late_code|\[jit\])'
}

test_binary_deleted_or_replaced() {
	cp /tmp/bin/fake_jit before
	./before compile 0 hot_code touch ready await go run 0 300 &
	local target=$!
	await test -e ready
	rm before
	cp /tmp/bin/native before
	record_all --native
	touch go
	wait $target
	cp /tmp/bin/fake_jit during
	./during compile 0 hot_code run 0 200 sh 'rm during; cp /tmp/bin/native during' run 0 100
	cp /tmp/bin/native rewritten
	./rewritten chain 200
	cat /tmp/bin/paths >rewritten
	./rewritten 120
	finish_recording
	expect_named before hot_code
	expect_named during hot_code
	expect_share 99 "^rewritten;$FROM_MAIN;wl_outer;wl_middle;wl_leaf" wl_leaf
	expect_share 99 "^rewritten;$FROM_MAIN;walk;" ';check_[0-9]'
}

test_binary_replaced_before_it_is_read() {
	cp /tmp/bin/native program
	record_all --native
	kill -STOP "$RECORDER"
	./program chain 120
	cat /tmp/bin/paths >program
	kill -CONT "$RECORDER"
	finish_recording
	expect_some '^program;.*program\+0x'
	expect_none '^program;.*;(digit_[0-9]|check_[0-9]|walk(;|$))'
	expect_said 'cannot read /tmp/work/program: it has been deleted or replaced'
}

test_map_deleted_while_in_use() {
	record -- fake_jit compile 0 old_code run 0 300 sh 'rm /tmp/perf-$PPID.map' \
		compile 0 new_code rename after run 0 120
	expect_named fake_jit old_code
	expect_named after new_code
}

test_huge_sparse_maps_cost_no_other_process() {
	record_all
	fake_jit rename one_hole compile 0 old_code pad 1 0xf00000000 compile 0 new_code run 0 120
	fake_jit rename too_long compile 0 old_code pad 1 0x10000000000 compile 0 new_code run 0 120
	fake_jit rename many_holes compile 0 old_code pad 4000 0xf00000 compile 0 new_code run 0 1000 &
	fake_jit compile 0 good_code run 0 1000
	wait $!
	finish_recording
	expect_named fake_jit good_code
	expect "no loss" "$(counter lost) == 0"
	expect_none old_code
	expect_said 'one_hole, pid [0-9]+: stopped reading'
	expect_said 'too_long, pid [0-9]+: stopped reading'
}
