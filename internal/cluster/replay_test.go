package cluster

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/store"
)

func TestATurnWithAHoleIsDamagedAndCrashesNoNode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.db")
	for _, batch := range []*store.Batch{
		nil, {Done: []*store.Task{nil}}, {Tasks: []*store.Task{nil}}, {Instances: []*store.Instance{nil}}, {Letters: []*store.Letter{nil}},
	} {
		body, _ := encodeBatches([]*store.Batch{batch})
		require.ErrorContains(t, replayInto(t, path, body), "is damaged", "%+v", batch)
	}
}
