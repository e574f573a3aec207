package apptest

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

// trimming is a folder in which a commit moves from one file to the other just after the first is read.
type trimming struct{ fstest.MapFS }

func (f trimming) ReadFile(path string) ([]byte, error) {
	content, err := fs.ReadFile(f.MapFS, path)
	f.MapFS["file"].Data, f.MapFS["journal"].Data = []byte("commit"), []byte("trimmed")
	return content, err
}

func TestAnImageIsOfOneInstant(t *testing.T) {
	taken, err := takeImage(trimming{fstest.MapFS{"file": {Data: []byte("behind")}, "journal": {Data: []byte("commit")}}})
	require.NoError(t, err)
	require.Equal(t, image{"file": []byte("commit"), "journal": []byte("trimmed")}, taken)
}
