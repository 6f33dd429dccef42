// Writes each kind of profile that Go's runtime can take, into the current directory.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"
)

var kept [][]byte

// Small enough to be inlined, so that some locations have two lines.
func mix(value int) int {
	return value*value%7919 + 1
}

func work(lock *sync.Mutex, done *sync.WaitGroup) {
	defer done.Done()
	for start := time.Now(); time.Since(start) < 400*time.Millisecond; {
		lock.Lock()
		size := 1
		for i := 0; i < 200000; i++ {
			size = mix(size + i)
		}
		kept = append(kept[len(kept)/50:], make([]byte, size))
		runtime.Gosched()
		lock.Unlock()
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func create(name string) *os.File {
	file, err := os.Create(name + ".pb.gz")
	check(err)
	return file
}

func main() {
	runtime.MemProfileRate = 4096
	runtime.SetBlockProfileRate(1)
	runtime.SetMutexProfileFraction(1)
	check(pprof.StartCPUProfile(create("cpu")))
	var lock sync.Mutex
	var done sync.WaitGroup
	for i := 0; i < 3; i++ {
		done.Add(1)
		go work(&lock, &done)
	}
	done.Wait()
	pprof.StopCPUProfile()
	runtime.GC()
	for _, profile := range pprof.Profiles() {
		check(profile.WriteTo(create(profile.Name()), 0))
	}
}
