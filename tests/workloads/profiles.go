// Writes each of Go's own profiles, as NAME.pprof and in the legacy form as NAME.legacy.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"
)

var kept [][]byte
var sink []byte

func create(name string) *os.File {
	file, err := os.Create(name)
	if err != nil {
		panic(err)
	}
	return file
}

//go:noinline
func keepLarge() {
	for i := 0; i < 30; i++ {
		kept = append(kept, make([]byte, 1<<18))
	}
}

//go:noinline
func keepSmall() {
	for i := 0; i < 20000; i++ {
		kept = append(kept, make([]byte, 64))
	}
}

//go:noinline
func churn() {
	for start := time.Now(); time.Since(start) < 400*time.Millisecond; {
		sink = make([]byte, 1<<14)
	}
}

func contend(rounds int, hold time.Duration) {
	var lock sync.Mutex
	for i := 0; i < rounds; i++ {
		lock.Lock()
		go func() {
			time.Sleep(hold)
			lock.Unlock()
		}()
	}
	lock.Lock()
}

//go:noinline
func waitOften() { contend(50, 100*time.Microsecond) }

//go:noinline
func waitLong() { contend(2, 50*time.Millisecond) }

func main() {
	runtime.MemProfileRate = 4096
	runtime.SetBlockProfileRate(1)
	runtime.SetMutexProfileFraction(1)
	for i := 0; i < 7; i++ {
		go time.Sleep(time.Hour)
	}
	if err := pprof.StartCPUProfile(create("cpu.pprof")); err != nil {
		panic(err)
	}
	keepLarge()
	keepSmall()
	churn()
	pprof.StopCPUProfile()
	waitOften()
	waitLong()
	runtime.GC()
	for _, profile := range pprof.Profiles() {
		for debug, suffix := range []string{".pprof", ".legacy"} {
			if err := profile.WriteTo(create(profile.Name()+suffix), debug); err != nil {
				panic(err)
			}
		}
	}
}
