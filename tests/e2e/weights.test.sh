# shellcheck shell=bash
# What samples weigh: in counted events, at mixed rates, and in other tools' files.

export HOME=/tmp/work

# expect_shares_of_pprof TYPE FILE...: each function's self and total share. TYPE may be empty.
expect_shares_of_pprof() {
	go tool pprof -top -nodefraction=0 -symbolize=none ${1:+-sample_index="$1"} "${@:2}" >theirs 2>messages
	jitprof report ${1:+--value "$1"} "${@:2}" >ours 2>messages
	awk 'FNR == 1 { in_table = 0 }
		in_table && NR == FNR { self[$6] += $2; total[$6] += $5 }
		in_table && NR != FNR && $1 ~ /%$/ { self[$3] -= $1; total[$3] -= $2; rows++ }
		/flat%|Self +Total/ { in_table = 1 }
		END { for (name in self) if (self[name]^2 > 0.01 || total[name]^2 > 0.01) { print name, self[name], total[name]; bad = 1 }
			exit bad || !rows }' theirs ours || fail "the shares differ from pprof's for $*"
}

# write_pprof FILE TYPE UNIT [FIELDS]: main calls new, which calls grow; fill is inlined into new.
write_pprof() {
	protoc-c --proto_path="$ROOT/user/format/pprof" --encode=pprof.Profile profile.proto >"$1" <<-EOF
		string_table: ["", "$2", "$3", "main", "new", "grow", "fill", "n.w|gr.*", "fill|main", "grow"]
		sample_type: { type: 1 unit: 2 } period_type: { type: 1 unit: 2 }
		function: [{ id: 1 name: 3 }, { id: 2 name: 4 }, { id: 3 name: 5 }, { id: 4 name: 6 }]
		location: [{ id: 1 line: { function_id: 1 } }, { id: 2 line: { function_id: 2 } },
			{ id: 3 line: { function_id: 3 } }, { id: 4 line: [{ function_id: 4 }, { function_id: 2 }] }]
		sample: [{ location_id: [3, 2, 1] value: 100 }, { location_id: [3, 4, 1] value: 200 },
			{ location_id: [3, 1] value: 400 }, { location_id: [2] value: 800 }]
		${4-}
	EOF
}

test_go_profiles_have_the_shares_of_pprof() {
	local name type
	go run /tmp/app/profiles.go
	for name in cpu heap allocs block mutex goroutine; do
		expect_shares_of_pprof '' $name.pprof
	done
	for type in alloc_objects alloc_space inuse_objects; do
		expect_shares_of_pprof $type heap.pprof
	done
	expect_shares_of_pprof contentions block.pprof
	expect_shares_of_pprof samples cpu.pprof
	expect_shares_of_pprof '' block.pprof mutex.pprof
	expect_shares_of_pprof '' allocs.pprof heap.pprof
	expect_shares_of_pprof '' heap.pprof
	expect_in ours '^Total: [0-9.]+ MiB of inuse_space$'
	expect_said 'this is inuse_space; --value chooses from alloc_objects, alloc_space, inuse_objects, inuse_space'
	jitprof report heap.pprof --value inuse_objects -o saved.pb.gz -o first.folded 2>messages
	expect_said 'the folded counts are inuse_objects'
	jitprof report saved.pb.gz -f folded 2>messages | cut -d';' -f2- | cmp - <(cut -d';' -f2- first.folded)
	expect_refusal 1 "no sample type 'cpu'; choose from contentions, delay" jitprof report block.pprof --value cpu
	expect_refusal 1 'no sample types' jitprof report first.folded --value cpu
	for name in heap block mutex goroutine threadcreate; do
		expect_refusal 1 'legacy pprof format' jitprof report $name.legacy
	done
}

test_dropped_frames_are_those_of_pprof() {
	local fields
	for fields in '' 'drop_frames: 7' 'drop_frames: 8' 'drop_frames: 7 keep_frames: 9' 'drop_frames: 6'; do
		write_pprof file.pb space bytes "$fields"
		expect_shares_of_pprof '' file.pb
	done
}

test_a_function_without_a_name_gets_a_marker() {
	write_pprof file.pb space bytes 'function: { id: 5 } location: { id: 5 line: { function_id: 5 } } sample: { location_id: [5] value: 7 }'
	jitprof report file.pb -o out.folded 2>messages
	expect_in out.folded ';\[unknown\] 7$'
}

test_units_merge_as_in_pprof() {
	write_pprof coarse.pb cpu milliseconds 'sample: { location_id: [1] value: 1500 }'
	write_pprof fine.pb cpu microseconds 'sample: { location_id: [3] value: 998500 }'
	expect_shares_of_pprof '' coarse.pb fine.pb
	expect_in ours '^Total: 4.00 s of cpu$'
}

test_two_rates_merge_by_time() {
	local slow fast
	record -F 99 -o slow.pb.gz -- native chain 300
	slow=$(counter samples)
	expect "counts of samples" "$(count '') == $slow"
	record -F 999 -o fast.pb.gz -- native_fp chain 300
	fast=$(counter samples)
	jitprof report slow.pb.gz fast.pb.gz -o out.folded -o page.html 2>messages
	expect_said 'the folded counts are nanoseconds of cpu'
	expect_near "the time at 99 Hz" "$(count '^native;')" "$slow * 1e9 / 99" 2
	expect_near "the time at 999 Hz" "$(count '^native_fp;')" "$fast * 1e9 / 999" 2
	expect_in page.html '"unit":"nanoseconds of cpu"'
}

test_a_burst_of_faults_leaves_the_rest_their_weight() {
	record -e page-faults -F 999 -o out.txt -- faults
	expect_said 'the folded counts are page-faults'
	expect_in out.txt "^Total: $(count '') page-faults\$"
	expect_near "faults in the burst" "$(count ';burst')" 40000 20
	expect_near "faults before it" "$(count ';before')" 300 20
	expect_near "faults after it" "$(count ';after')" 300 20
	expect "fewer samples than faults" "$(counter samples) < 10000"
}

test_an_option_without_effect_is_wrong_usage() {
	local words pattern
	echo 'app;main 1' >a.folded
	while IFS='|' read -r pattern words; do
		read -ra words <<<"$words"
		expect_refusal 2 "$pattern" jitprof "${words[@]}"
	done <<-EOF
		--depth is for -f tiers|report a.folded --depth 1
		--depth is for -f tiers|--depth 2 -- true
		--function is for -f asm|report a.folded -o a.html --function main
		--split is for|report a.folded -f tiers --split tier
		--split is for|report a.folded -o a.pb.gz --split line
		--split is for|top --split thread -- true
		diff's table cannot|diff a.folded a.folded --split pid
		format tiers|report a.folded -f tiers -o a.html
		format folded|report a.folded -f folded -o a.txt
		add -e wall|--split state -- true
		no use for --asm|-e alloc --asm -- true
		--native is for -a|--native -- true
		--no-env is for a command|--no-env -p $$
		--tenant is for pushing|agent --dir d --tenant t -- true
		--spool-size is for pushing|agent --dir d --spool-size 1G -- true
		unknown option --value|--value cpu -- true
	EOF
	expect_refusal 1 'recorded with -e wall' jitprof report a.folded --split state
	jitprof report a.folded -f tiers --depth 2 --split tier -o a.txt -o a.html 2>messages
	jitprof --split line -o a.pb.gz -- true 2>messages
}
