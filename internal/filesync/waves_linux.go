package filesync

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// waveTime bounds how long a slow sync holds up the others of its wave, and the next wave.
const waveTime = time.Millisecond

var (
	// own counts the syncs that run on their caller's thread. The kernel runs a
	// wave on one core, so a larger machine lets more go by themselves.
	own    atomic.Int64
	maxOwn = int64(max(runtime.NumCPU()/2, 1))

	shared = sync.OnceValue(func() *waves { return &waves{kernel: openQueue(), inFlight: map[uint64]*request{}} })
)

// Data is fdatasync.
func Data(fd int) error {
	if own.Add(1) <= maxOwn {
		defer own.Add(-1)
		return syncNow(fd)
	}
	own.Add(-1)
	return shared().sync(fd)
}

// waves hands the syncs that have gathered to the kernel together.
type waves struct {
	kernel queue

	mu       sync.Mutex
	gathered []*request
	running  bool

	// These belong to run.
	inFlight map[uint64]*request
	serial   uint64
}

type request struct {
	fd   int
	done sync.WaitGroup
	// taken is set if the kernel took the request, and err is then its answer.
	taken bool
	err   error
}

func (w *waves) sync(fd int) error {
	r := &request{fd: fd}
	r.done.Add(1)
	w.mu.Lock()
	if w.gathered = append(w.gathered, r); !w.running {
		w.running = true
		go w.run()
	}
	w.mu.Unlock()
	return r.wait()
}

func (r *request) wait() error {
	// A sync that failed must not be repeated: the second would report success.
	if r.done.Wait(); r.taken {
		return r.err
	}
	return syncNow(r.fd)
}

// run ends when no sync is waiting.
func (w *waves) run() {
	for {
		runtime.Gosched() // so that turns which are about to sync join this wave
		w.mu.Lock()
		wave := w.gathered
		w.gathered = nil
		busy := len(wave) > 0 || len(w.inFlight) > 0
		w.running = busy
		w.mu.Unlock()
		if !busy {
			return
		}
		w.submit(wave)
		for _, each := range w.kernel.await(len(w.inFlight), waveTime) {
			r := w.inFlight[each.tag]
			delete(w.inFlight, each.tag)
			r.taken, r.err = true, each.err()
			r.done.Done()
		}
	}
}

func (w *waves) submit(wave []*request) {
	blocks := make([]*controlBlock, len(wave))
	for i, r := range wave {
		w.serial++
		blocks[i] = dataSync(r.fd, w.serial)
	}
	taken := w.kernel.submit(blocks)
	for i, r := range wave {
		if i < taken {
			w.inFlight[blocks[i].tag] = r
		} else {
			r.done.Done()
		}
	}
}
