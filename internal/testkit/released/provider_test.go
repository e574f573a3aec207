package released_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// provider is the outside service that the handlers call.
type provider struct {
	t   *testing.T
	url string

	mu sync.Mutex
	// statuses is by the first segment of a path. One that is not there gets 200.
	statuses map[string]int
	visits   map[string][][]byte
	// visited is closed and replaced at each visit.
	visited chan struct{}
}

// hang is the status of a call that is never answered.
const hang = -1

func newProvider(t *testing.T, statuses map[string]int) *provider {
	p := &provider{t: t, statuses: statuses, visits: map[string][][]byte{}, visited: make(chan struct{})}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	path := strings.TrimPrefix(r.URL.Path, "/")
	first, _, _ := strings.Cut(path, "/")
	p.mu.Lock()
	status := p.statuses[first]
	p.visits[path] = append(p.visits[path], body)
	close(p.visited)
	p.visited = make(chan struct{})
	p.mu.Unlock()
	if status == hang {
		<-r.Context().Done()
	} else if status != 0 {
		w.WriteHeader(status)
	}
}

func (p *provider) set(first string, status int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.statuses[first] = status
}

// await returns the body of the nth call to a path, counted from 1.
func (p *provider) await(path string, n int) []byte {
	p.t.Helper()
	for deadline := time.After(patience); ; {
		p.mu.Lock()
		visits, visited := p.visits[path], p.visited
		p.mu.Unlock()
		if len(visits) >= n {
			return visits[n-1]
		}
		select {
		case <-visited:
		case <-deadline:
			require.FailNowf(p.t, "work is missing", "call %d to /%s never came", n, path)
		}
	}
}
