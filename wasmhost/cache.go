package wasmhost

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// cachedModules bounds the compiled modules that are kept on disk.
	cachedModules = 32
	cachePrefix   = "wazero-"
	// sumSuffix names the file that holds the checksum of the one beside it. wazero
	// checks only a part of its file, and damage to the rest would crash the process.
	sumSuffix = ".sum"
)

// cacheEntry is the folder in which wazero keeps the machine code of one module.
type cacheEntry string

func (h *Host) cacheEntry(file []byte) cacheEntry {
	return cacheEntry(filepath.Join(h.CacheDir, fmt.Sprintf("%s%x", cachePrefix, sha256.Sum256(file))))
}

// files lists the finished machine code, which is for one version of wazero and one processor each.
func (e cacheEntry) files() []string {
	names, _ := fs.Glob(os.DirFS(string(e)), "*/*")
	var paths []string
	for _, name := range names {
		if !strings.Contains(filepath.Base(name), ".") {
			paths = append(paths, filepath.Join(string(e), name))
		}
	}
	return paths
}

// dropDamaged removes the code that does not match its checksum.
func (e cacheEntry) dropDamaged() error {
	for _, path := range e.files() {
		want, _ := os.ReadFile(path + sumSuffix)
		if sum, err := checksum(path); err != nil || sum != string(want) {
			if err := errors.Join(os.RemoveAll(path), os.RemoveAll(path+sumSuffix)); err != nil {
				return err
			}
		}
	}
	return nil
}

// seal gives new code its checksum, and marks the entry as used. A failure costs only a compilation.
func (e cacheEntry) seal() {
	for _, path := range e.files() {
		if _, err := os.Stat(path + sumSuffix); err == nil {
			continue
		}
		if sum, err := checksum(path); err == nil {
			_ = os.WriteFile(path+sumSuffix, []byte(sum), 0o600)
		}
	}
	_ = os.Chtimes(string(e), time.Time{}, time.Now())
}

func checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	size, err := io.Copy(hash, file)
	return fmt.Sprintf("%d %08x", size, hash.Sum32()), err
}

// PruneCache removes the compiled code that was used longest ago. Removing too much costs only a compilation.
func (h *Host) PruneCache() {
	dir := os.DirFS(h.CacheDir)
	names, _ := fs.Glob(dir, cachePrefix+"*")
	used := map[string]time.Time{}
	for _, name := range names {
		if info, err := fs.Stat(dir, name); err == nil {
			used[name] = info.ModTime()
		}
	}
	slices.SortFunc(names, func(a, b string) int { return used[b].Compare(used[a]) })
	for _, name := range names[min(len(names), cachedModules):] {
		_ = os.RemoveAll(filepath.Join(h.CacheDir, name))
	}
}
