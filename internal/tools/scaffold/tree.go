package scaffold

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// tree holds files by their paths, with slashes, within a folder.
type tree map[string][]byte

// readTree reads all of dir, with line ends as actord writes them, since git may have changed those.
func readTree(dir string) (tree, error) {
	files, folder := tree{}, os.DirFS(dir)
	return files, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir() || entry.Name() == ".DS_Store":
			return err
		case !entry.Type().IsRegular():
			files[name] = nil
			return nil
		}
		content, err := fs.ReadFile(folder, name)
		files[name] = withLF(content)
		return err
	})
}

func (t tree) paths() []string { return slices.Sorted(maps.Keys(t)) }

func (t tree) equal(other tree) bool {
	return maps.EqualFunc(t, other, func(a, b []byte) bool { return bytes.Equal(withLF(a), withLF(b)) })
}

func (t tree) write(dir string) error {
	for name, content := range t {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(name, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func withLF(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }
