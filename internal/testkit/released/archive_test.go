package released_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// write also makes the file's folder, and returns path.
func write(t *testing.T, path string, data []byte) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, data, 0o644))
	return path
}

// filesIn gives all files below dir, by their paths within it.
func filesIn(t *testing.T, dir string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !yield(name, read(t, filepath.Join(dir, name))) {
				return fs.SkipAll
			}
			return err
		}))
	}
}

func archivePath(name string) string { return filepath.Join("testdata", name+".tar.zst") }

func pack(t *testing.T, name string, files iter.Seq2[string, []byte]) {
	var plain bytes.Buffer
	archive := tar.NewWriter(&plain)
	for name, data := range files {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(data))}))
		_, err := archive.Write(data)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	require.NoError(t, err)
	write(t, archivePath(name), encoder.EncodeAll(plain.Bytes(), nil))
}

func unpack(t *testing.T, name string) map[string][]byte {
	plain, err := zstd.NewReader(bytes.NewReader(read(t, archivePath(name))))
	require.NoError(t, err)
	defer plain.Close()
	files := map[string][]byte{}
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(t, err)
		files[header.Name], err = io.ReadAll(archive)
		require.NoError(t, err)
	}
}
