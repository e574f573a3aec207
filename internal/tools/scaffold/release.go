package scaffold

import (
	"fmt"
	"io"
	"io/fs"
	"runtime/debug"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/actord/actord"
)

const modulePath = "github.com/actord/actord"

// Release is the actord that an app is to depend on.
type Release struct {
	version string
	// sum is the module's checksum, which only a version from a module proxy has. A
	// local build has a version too, from its commit, but nobody can download that.
	sum    string
	source fs.FS
}

// ReleaseOf returns the release of the running binary, which info describes.
func ReleaseOf(info *debug.BuildInfo) Release {
	release := Release{version: "(devel)", source: actord.Source}
	if main := info.Main; main.Path == modulePath && main.Replace == nil && main.Version != "" {
		release.version, release.sum = main.Version, main.Sum
	}
	return release
}

func (r Release) published() bool { return r.sum != "" }

func (r Release) goMod() (*modfile.File, error) {
	text, err := fs.ReadFile(r.source, "go.mod")
	if err != nil {
		return nil, err
	}
	return modfile.Parse("go.mod", text, nil)
}

// goSum has the checksums of all that the release requires and, if it is published, its own.
func (r Release) goSum() ([]byte, error) {
	sums, err := fs.ReadFile(r.source, "go.sum")
	if err != nil || !r.published() {
		return sums, err
	}
	modSum, err := dirhash.Hash1([]string{"go.mod"}, func(name string) (io.ReadCloser, error) { return r.source.Open(name) })
	return fmt.Appendf(sums, "%[1]s %[2]s %[3]s\n%[1]s %[2]s/go.mod %[4]s\n", modulePath, r.version, r.sum, modSum), err
}
