# shellcheck shell=bash
# Linkers lay files out differently, and all must give the same stacks and names.

compile() {
	gcc -O2 -fPIE -fomit-frame-pointer -c -o linked.o /tmp/app/linked.c
}

link_and_check() {
	echo "linked with $*"
	gcc -o linked linked.o "$@"
	record -- ./linked
	expect_share 100 "^linked;$FROM_MAIN;caller;near_leaf" near_leaf
	expect_share 100 "^linked;$FROM_MAIN;caller;far_leaf" far_leaf
}

check_layouts() {
	local position alignment
	compile
	for position in -pie -no-pie; do
		for alignment in 4096 65536; do
			link_and_check -fuse-ld="$1" "$position" -z max-page-size="$alignment"
		done
	done
}

test_bfd() {
	check_layouts bfd
}

test_gold() {
	check_layouts gold
}

test_lld() {
	check_layouts lld
}

test_mold() {
	check_layouts mold
}

# How many different distances there are from file offset to address, among the code segments.
count_code_deltas() {
	local offset address
	readelf -lW linked | awk '$1 == "LOAD" && / R E / { print $2, $3 }' |
		while read -r offset address; do echo $((address - offset)); done | sort -u | wc -l
}

test_two_code_segments_at_different_deltas() {
	local position
	compile
	for position in -pie -no-pie; do
		link_and_check -fuse-ld=bfd "$position" -Wl,--section-start=.far=0x2000000
		expect "two deltas" "$(count_code_deltas) == 2"
	done
}

test_cxx_names_are_demangled() {
	local chain='\(anonymous namespace\)::run;shop::fill<int, char>;shop::Cart<int>::Cart'
	g++ -O2 -o mangled /tmp/app/mangled.cc
	record -- ./mangled
	expect_share 100 "^mangled;$FROM_MAIN;$chain;shop::Cart<int>::operator\(\)" 'operator'
	expect_none ';_Z'
}
