package enginetest

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/codec"
	"github.com/actord/actord/internal/testkit/fixture"
)

// Provider is the outside service that the step Fetch visits. It answers 200
// unless a test has said otherwise for the path.
type Provider struct {
	mu       sync.Mutex
	visits   map[string][]fixture.Visit
	order    []string
	statuses map[string][]int
	hangs    map[string]*Hang
}

// Answer makes a path give these statuses in turn, the last one for good.
func (p *Provider) Answer(path string, statuses ...int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.init()
	p.statuses[path] = statuses
}

// Hang makes the visits to a path wait.
func (p *Provider) Hang(path string) *Hang {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.init()
	p.hangs[path] = NewHang()
	return p.hangs[path]
}

// Visits returns the visits to a path so far.
func (p *Provider) Visits(path string) []fixture.Visit {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.visits[path])
}

// Order returns the paths of all visits so far.
func (p *Provider) Order() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.order)
}

func (p *Provider) init() {
	if p.visits == nil {
		p.visits, p.statuses, p.hangs = map[string][]fixture.Visit{}, map[string][]int{}, map[string]*Hang{}
	}
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := strings.TrimPrefix(r.URL.Path, "/")
	body, _ := io.ReadAll(r.Body)
	visit, _ := codec.Unmarshal[fixture.Visit](body)
	p.mu.Lock()
	p.init()
	p.visits[path], p.order = append(p.visits[path], visit), append(p.order, path)
	status, hang := http.StatusOK, p.hangs[path]
	if statuses := p.statuses[path]; len(statuses) > 0 {
		status, p.statuses[path] = statuses[0], statuses[min(1, len(statuses)-1):]
	}
	p.mu.Unlock()
	if hang != nil {
		hang.Wait(r.Context().Done())
	}
	w.WriteHeader(status)
}

// Hang is a place where goroutines wait for the test.
type Hang struct {
	arrived, passes chan struct{}
	// Release lets all pass, from now on.
	Release func()
}

// NewHang returns a Hang that nobody has reached.
func NewHang() *Hang {
	h := &Hang{arrived: make(chan struct{}, 1<<16), passes: make(chan struct{})}
	h.Release = sync.OnceFunc(func() { close(h.passes) })
	return h
}

// Wait blocks until the test lets it pass, or cancelled is closed.
func (h *Hang) Wait(cancelled <-chan struct{}) {
	h.arrived <- struct{}{}
	select {
	case <-h.passes:
	case <-cancelled:
	}
}

// Await returns when n more have arrived.
func (h *Hang) Await(tb testing.TB, n int) {
	tb.Helper()
	for i := range n {
		select {
		case <-h.arrived:
		case <-time.After(time.Minute):
			require.FailNow(tb, "too few arrived", "%d of %d", i, n)
		}
	}
}

// Pass lets one go on.
func (h *Hang) Pass() { h.passes <- struct{}{} }
