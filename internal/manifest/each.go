package manifest

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls work with each number below n, on all cores if that is worth waking them. It is for work on one object at a time.
func Each(n int, work func(i int)) {
	const perCore = 64
	var next atomic.Int64
	drain := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			work(i)
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), n/perCore) - 1 {
		others.Go(drain)
	}
	drain()
	others.Wait()
}
