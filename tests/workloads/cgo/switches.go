// Known call chains across Go's changes of stack: switches WAY. It runs until it is killed.
package main

// void wl_c_spin(void);
// void wl_c_call_back(int depth);
// void wl_c_start_thread(void);
// void wl_c_sleep(void);
import "C"

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

var sum int

//go:noinline
func wl_leaf() {
	for i := 0; i < 100000; i++ {
		sum = sum*31 + i
	}
}

//export wl_callback
func wl_callback(depth C.int) {
	if depth > 0 {
		C.wl_c_call_back(depth - 1)
		return
	}
	wl_leaf()
}

//go:noinline
func wl_recurse(depth int) int {
	var room [64]int
	if room[depth%64] = depth; depth == 0 {
		return 0
	}
	return wl_recurse(depth-1) + room[sum&63]
}

//go:noinline
func wl_grow(done chan int) { done <- wl_recurse(100) }

//go:noinline
func wl_work(way string) {
	var callers [32]uintptr
	done := make(chan int)
	pid, tid := os.Getpid(), syscall.Gettid()
	for {
		switch way {
		case "systemstack":
			runtime.Callers(0, callers[:])
		case "morestack":
			go wl_grow(done)
			<-done
		case "mcall":
			runtime.Gosched()
		case "vdso":
			time.Now()
		case "signal":
			_ = syscall.Tgkill(pid, tid, syscall.SIGURG)
		case "call":
			C.wl_c_spin()
		case "callback":
			C.wl_c_call_back(1)
		case "thread":
			C.wl_c_start_thread()
		case "sleep":
			C.wl_c_sleep()
		}
	}
}

func main() {
	if os.Args[1] == "signal" {
		runtime.LockOSThread()
	}
	wl_work(os.Args[1])
}
