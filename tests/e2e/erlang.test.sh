# shellcheck shell=bash
# Erlang's frames, read with no switch.

unset ERL_FLAGS ERL_AFLAGS ERL_ZFLAGS
export HOME=/tmp/work LC_ALL=C.UTF-8

IN_C='(;[^;:]+|;global::[a-z_]+)*'
TOTAL='^beam.smp;shop:serve/1;shop:total/1'
LEAVES="shop:price/2|shop:checksum/1(;erlang:adler32/2)?|shop:collect/1(;erlang:garbage_collect/0(;erts_internal:garbage_collect/1)?)?"
LEAVES+="|shop:search/1(;global::call_nif_[a-z_]+)?(;prim_buffer:find_byte_index/2)?|shop:compare/3(;shop:compare/3)?(;shop:compare/3)?(;shop:compare/3)?"
BOOT='^beam.smp;init:do_boot/3;init:start_em/1(;init:start_it/1)?'

# 12 is Debian 12's OTP 25, which is stripped.
use_erlang() {
	[[ $1 == 12 ]] || use_runtime "erlang$1"
}

# start_shop MODE [FLAG...]
start_shop() {
	[[ -e shop.beam ]] || erlc /tmp/app/shop.erl
	start_with_input erl +S 1 +sbwt none +sbwtdcpu none +sbwtdio none "${@:2}" -noshell -run shop main "$1"
}

# record_target MILLISECONDS [OPTION...]
record_target() {
	start_recording -F 999 -o out.pb.gz -p "$TARGET" "${@:2}"
	await_cpu_time "$TARGET" "$1"
	finish_recording
}

expect_no_flaws() {
	expect "99% whole and named" "$(counter truncated) + $(counter unnamed) <= $(counter samples) / 100"
}

expect_chain() {
	expect_no_flaws
	expect_share 99 "$TOTAL(;($LEAVES))?$IN_C\$" ';shop:'
	expect_share 90 ';shop:'
	expect_some "$TOTAL;shop:price/2\$"
	expect_some "$TOTAL;shop:checksum/1;global::call_light_bif_shared;.*adler32"
	expect_some "$TOTAL;shop:search/1;prim_buffer:find_byte_index/2;global::call_nif_shared;" 5
	expect_some "$TOTAL;shop:compare/3;shop:compare/3;shop:compare/3;shop:compare/3$IN_C;eq" 5
	expect_some "$TOTAL;shop:collect/1;.*;erts_garbage_collect" 5
}

test_known_chain_lines_and_collector_on_erlang() {
	start_shop plain
	record_target 700
	expect_chain
	jitprof doctor -p "$TARGET" >report
	expect_in report '^names +ok'
	kill_target
	jitprof report out.pb.gz -f tiers >view
	expect_in view '\[GC\]'
	jitprof report out.pb.gz --split line -o out.folded
	expect_share 99 ';shop:serve/1 [^;]*shop.erl:26\];shop:total/1 [^;]*:19\];shop:price/2 [^;]*:[56]\]' 'shop:price'
}

test_perf_switch_changes_no_stack() {
	use_erlang 29
	start_shop plain +JPperf true
	record_target 700
	expect_chain
}

test_deep_stack_is_whole_under_a_helper() {
	start_shop deep
	record_target 300
	expect_no_flaws
	expect "2,001 frames under the helper" \
		"$(awk '/;eq/ && gsub(/;shop:compare/, "&") == 2001 { sum += $NF } END { print sum + 0 }' out.folded) >= 0.99 * $(count ';shop:compare.*;eq')"
	expect_some "$BOOT;shop:forever/1.*;eq"
}

test_wait_in_a_dirty_nif_has_its_callers_on_erlang() {
	mkfifo pipe
	exec 4<>pipe
	start_shop wait
	await grep -qs pipe_read /proc/"$TARGET"/task/*/wchan
	record -e wall -F 199 -d 0.5 -p "$TARGET"
	expect_share 95 "$BOOT;shop:main/1;shop:await/1;([a-z_]*file[a-z_]*:[^;]*;)+prim_file:read_nif/2;erts_dirty_process_main;" ';efile_readv'
	expect_none '\[(truncated|unread|jit)\]'
}

# The first purge comes after a calm, and the rest in a storm.
test_purged_modules_never_get_wrong_names_on_erlang() {
	local n
	start_shop churn
	start_recording -F 999 -p "$TARGET"
	await_cpu_time "$TARGET" 200
	touch go
	await_cpu_time "$TARGET" 900
	finish_recording
	for n in 1 2 3; do
		expect_some "shop:call_$n/1;gen_$n:work_$n/1" 10
		expect_none "shop:call_$n/1;gen_[^$n]"
		expect_none "gen_$n:work_[^$n]"
	done
	expect "99% whole" "$(counter truncated) <= $(counter samples) / 100"
}

test_started_elixir_has_its_own_names_and_no_switch() {
	use_runtime elixir
	# shellcheck disable=SC2016 # For the inner shell.
	start_recording -F 999 -- sh -c 'echo $$ >pid && env >variables && exec elixir --erl "+S 1" /tmp/app/cart.exs'
	await test -e ready
	await_cpu_time "$(<pid)" 200
	expect_not_in variables ERL_AFLAGS
	[[ ! -e /tmp/perf-$(<pid).map ]]
	finish_recording
	expect_share 99 ";Shop.Cart.serve/0;Shop.Cart.empty\?/1;[^;]*Enum.map/2;anonymous fn/1 in Shop.Cart.empty\?/1;Shop.Cart.price/2" 'Cart.price'
}

# Debian's emulator, with another number in its place.
test_unknown_release_is_refused_and_its_map_is_used() {
	local emulator symbol offset
	emulator=$(echo /usr/lib/erlang/erts-*/bin/beam.smp)
	cp "$emulator" beam.smp
	symbol=$(nm -D beam.smp | awk '$3 == "etp_otp_release" { print $1 }')
	offset=$(objdump -F -s --start-address="0x$symbol" --stop-address=$((0x$symbol + 1)) beam.smp | sed -n 's/.*file offset: \(0x[0-9a-f]*\).*/\1/p')
	printf 99 | dd of=beam.smp bs=1 seek=$((offset)) conv=notrunc status=none
	mount --bind beam.smp "$emulator"
	start_shop plain
	jitprof doctor -p "$TARGET" >report
	expect_in report '^runtime +erlang$'
	expect_in report "^perf map +none; looked .* /tmp/perf-$TARGET.map"
	expect_in report '^hint .*OTP 99 is a version that jitprof does not know.*\+JPperf true'
	record_target 200
	expect_said "hint: .*pid $TARGET: .*OTP 99 .*\+JPperf true"
	expect_none 'shop:'
	kill_target
	start_shop plain +JPperf true
	record_target 1500
	expect_share 99 "$TOTAL;shop:price/2" 'shop:price'
	expect_share 99 "$TOTAL;shop:checksum/1;global::call_" 'adler32_z'
}
