package readmodel_test

import (
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/slow"
)

func TestOverlappingQueriesDoNotLetTheLogGrow(t *testing.T) {
	slow.Test(t)
	w := New(t)
	const megabytes = 64
	module := variant(`CREATE TABLE t (n INTEGER, data BLOB)`, `INSERT INTO t VALUES (:n, zeroblob(1 << 20))`, sum)
	w.Deploy(Watch(module, func(r *app.Request) {
		if r.Kind == app.Query {
			time.Sleep(20 * time.Millisecond) // in place of slow SQL
		}
	}))
	w.Add("a", 1)
	ask(w, "count", "")
	var queries sync.WaitGroup
	var written atomic.Bool
	defer queries.Wait()
	defer written.Store(true)
	for i := range 3 {
		queries.Go(func() {
			for time.Sleep(time.Duration(i) * 7 * time.Millisecond); !written.Load(); {
				_, err := w.Client.Query(t.Context(), w.Tenant, "count", nil, true)
				assert.NoError(t, err)
			}
		})
	}
	for range megabytes {
		w.Add("a", 1)
		ask(w, "count", "")
		log, err := os.Stat(w.File() + "-wal")
		require.NoError(t, err)
		require.Less(t, log.Size(), int64(megabytes/2<<20))
	}
}
