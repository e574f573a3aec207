// Package released gives tests the release that wrote format 1: its source, its
// program, and modules as it builds them. All come from the git history, and are
// kept in the user's cache folder from one run to the next.
package released

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

// Commit is the release.
const Commit = "0800c1980976325b05c97cd56f197c24e14f2c33"

// Source returns a folder with the release's files, which must not be changed.
// It skips the test under -short and, except in CI, where the history is missing.
func Source(tb testing.TB) string {
	tb.Helper()
	if testing.Short() {
		tb.Skip("this test builds an earlier release")
	}
	return cached(tb, "source", func(path string) error {
		root, err := run(tb, "", "git", "rev-parse", "--show-toplevel")
		archive := path + ".tar"
		if err == nil {
			_, err = run(tb, root, "git", "archive", "-o", archive, Commit)
		}
		if err != nil && os.Getenv("CI") == "" {
			tb.Skipf("this test needs git and a clone with commit %.7s: %v", Commit, err)
		}
		if err == nil {
			err = os.Mkdir(path, 0o700)
		}
		if err == nil {
			_, err = run(tb, path, "tar", "-xf", archive)
		}
		return err
	})
}

// Binary returns the path of the release's actord.
func Binary(tb testing.TB) string {
	tb.Helper()
	source := Source(tb)
	return cached(tb, "actord-"+runtime.Version(), func(path string) error {
		// Today's libraries are compiled already, where the release's would take minutes.
		root, err := run(tb, "", "git", "rev-parse", "--show-toplevel")
		for _, suffix := range []string{".mod", ".sum"} {
			if err == nil {
				_, err = run(tb, "", "cp", filepath.Join(root, "go"+suffix), path+suffix)
			}
		}
		if err == nil {
			_, err = run(tb, source, "go", "build", "-mod=mod", "-modfile", path+".mod", "-o", path, "./cmd/actord")
		}
		return err
	})
}

// Module returns what the release's `actord build` makes of a package, with the
// release's SDK. A relative dir, such as "examples/bank", is one of the release's
// own. An absolute one is any folder of handlers that need only that SDK.
func Module(tb testing.TB, dir string) []byte {
	tb.Helper()
	source := Source(tb)
	if filepath.IsAbs(dir) {
		dir = adopt(tb, dir)
	}
	name := filepath.Join("modules-"+runtime.Version(), dir, "module.wasm")
	file, err := os.ReadFile(cached(tb, name, func(path string) error {
		// This is the command that the release runs, which spares building the release itself.
		_, err := run(tb, filepath.Join(source, dir), "env", "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0",
			"go", "build", "-trimpath", "-buildvcs=false", "-buildmode=c-shared", "-o", path, ".")
		return err
	}))
	require.NoError(tb, err)
	return file
}

// adopt copies a package into the release's Go module, under a name that its content decides.
func adopt(tb testing.TB, dir string) (relative string) {
	tb.Helper()
	files, hash := os.DirFS(dir), sha256.New()
	require.NoError(tb, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(files, name)
		fmt.Fprintf(hash, "%q %q\n", name, text)
		return err
	}))
	relative = filepath.Join("adopted", hex.EncodeToString(hash.Sum(nil)[:8]))
	cached(tb, filepath.Join("source", relative), func(path string) error { return os.CopyFS(path, files) })
	return relative
}

// cached returns the path of a file or folder in the cache, which create makes if it is missing.
func cached(tb testing.TB, name string, create func(path string) error) string {
	tb.Helper()
	cache, err := os.UserCacheDir()
	require.NoError(tb, err)
	root := filepath.Join(cache, "actord-released", Commit[:12])
	path := filepath.Join(root, name)
	require.NoError(tb, os.MkdirAll(filepath.Dir(path), 0o700))

	// Packages are tested in several processes at once, and one build serves them all.
	lock := flock.New(path + ".lock")
	require.NoError(tb, lock.Lock())
	defer lock.Close()
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		require.NoError(tb, err)
		return path
	}
	// A run that is cut short must leave nothing that looks whole.
	scratch := path + ".partial"
	require.NoError(tb, errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)))
	defer os.RemoveAll(scratch)
	made := filepath.Join(scratch, "made")
	require.NoError(tb, create(made))
	require.NoError(tb, os.Rename(made, path))
	return path
}

// run returns what a program printed.
func run(tb testing.TB, dir, program string, args ...string) (string, error) {
	command := exec.CommandContext(tb.Context(), program, args...)
	var complaint bytes.Buffer
	command.Dir, command.Stderr = dir, &complaint
	// The cache may lie inside someone's workspace or repository.
	command.Env = append(os.Environ(), "GOWORK=off", "GOFLAGS=-buildvcs=false")
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, args[0], err, bytes.TrimSpace(complaint.Bytes()))
	}
	return string(bytes.TrimSpace(output)), nil
}
