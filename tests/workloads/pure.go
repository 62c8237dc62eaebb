// Takes signals without the C library, until it is killed.
package main

import (
	"runtime"
	"syscall"
)

func main() {
	runtime.LockOSThread()
	for pid, tid := syscall.Getpid(), syscall.Gettid(); ; {
		_ = syscall.Tgkill(pid, tid, syscall.SIGURG)
	}
}
