package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
)

// Commit 0800c19 wrote no note, so its copy is known by the fingerprint of all its files.
const (
	firstRelease     = "0800c19"
	firstFingerprint = "f34b3bb29e50f59d"
)

var errNoCopy = errors.New("is not a copy that actord wrote")

// oldCopy is the copy that an upgrade finds. It has no files if it is missing.
type oldCopy struct {
	dir   string
	files tree
}

// readCopy refuses what may be someone's checkout or fork, which not even --force should delete.
func readCopy(dir string) (oldCopy, error) {
	old := oldCopy{dir: dir}
	usual := strings.HasSuffix(filepath.ToSlash(dir), "/"+copyDir)
	info, err := os.Lstat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) && usual:
		return old, nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return old, err
	case err != nil || !info.IsDir() || exists(filepath.Join(dir, ".git")) || exists(filepath.Join(dir, "cmd")):
		return old, fmt.Errorf("%s %w", dir, errNoCopy)
	}
	files, err := readTree(dir)
	if err != nil {
		return old, err
	}
	if notedVersion(files) == "" && (!usual || len(files) > 0 && modfile.ModulePath(files["go.mod"]) != modulePath) {
		return old, fmt.Errorf("%s %w", dir, errNoCopy)
	}
	old.files = files
	return old, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// version is empty if it is not known.
func (c oldCopy) version() string {
	if fingerprint(c.files) == firstFingerprint {
		return firstRelease
	}
	return notedVersion(c.files)
}

// checkUnedited fails if replacing the copy could lose someone's work.
func (c oldCopy) checkUnedited() error {
	const advice = "Save what you want to keep, then pass --force to discard the rest"
	switch version := c.version(); {
	case len(c.files) == 0 || version == firstRelease:
		return nil
	case version == "":
		return fmt.Errorf("%s has no checksums and is not as release %s wrote it, so it may have been edited.\n%s", c.dir, firstRelease, advice)
	}
	if edited := editedFiles(c.files); len(edited) > 0 {
		return fmt.Errorf("these files in %s were edited or added:\n  %s\n%s", c.dir, strings.Join(edited, "\n  "), advice)
	}
	return nil
}

func fingerprint(files tree) string {
	var list []byte
	for _, name := range files.paths() {
		list = fmt.Appendf(list, "%s %s\n", checksum(files[name]), name)
	}
	return checksum(list)
}
