# shellcheck shell=bash
# What the tests of the packages share with tools/distros.

# pack TARGET...: puts what those targets of the Makefile build into the current directory.
pack() {
	make -s -C "$ROOT" DIST="$PWD" "$@" >messages 2>&1 || fail "make $* failed"
}

# unpack_tarball DIRECTORY: puts only the program there.
unpack_tarball() {
	pack dist
	mkdir -p "$1"
	tar -xzf jitprof-*-"$(uname -m)".tar.gz -C "$1" --strip-components 1 --wildcards '*/jitprof'
}

mount_kernel_files() {
	mkdir -p "$1"/{proc,sys}
	mount -t proc proc "$1/proc"
	mount --bind -o ro /sys "$1/sys"
}

# make_private DIRECTORY [MOUNT_POINT]: changes there then last only as long as the test.
make_private() {
	mkdir -p "upper$1" "work$1" "${2-$1}"
	mount -t overlay -o "lowerdir=$1,upperdir=$PWD/upper$1,workdir=$PWD/work$1" private "${2-$1}"
}

expect_node_chain() {
	expect_share 95 'wl_main [^;]*;wl_outer [^;]*;wl_middle ' 'wl_(leaf|native) '
}

# expect_https_push COMMAND...: which runs jitprof with /tmp as it is here.
expect_https_push() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem \
		-subj /CN=test -addext subjectAltName=IP:127.0.0.1 2>/dev/null
	start_server certificate.pem key.pem
	"$@" agent -F 499 --interval 0.1 --dir profiles --push "$URL" --ca-file certificate.pem -- node /tmp/app/chain.js 0.5 2>messages
	expect "requests over HTTPS" "$(requests ^200) > 0"
}
