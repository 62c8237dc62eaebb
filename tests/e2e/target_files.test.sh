# shellcheck shell=bash
# shellcheck disable=SC2016 # $PPID and $$ are for the shells that the tests start.
# A target's programs and maps, which may be malformed, replaced or no files at all.
# This suite also runs in the VMs, so it uses only the project's own workloads.

# shellcheck source=tests/e2e/jit_lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/jit_lib.sh"

# overwrite FILE OFFSET BYTES, with the bytes as printf's escapes.
overwrite() {
	printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# number_at FILE OFFSET SIZE
number_at() {
	echo $(($(od -An -j "$2" -N "$3" -t "u$3" "$1")))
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
