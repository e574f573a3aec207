package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"golang.org/x/mod/semver"
)

// Upgrade makes the app in dir depend on the release, and returns a line that says what it did.
// With force, it also discards edits in the app's copy, and goes back from a later release.
func Upgrade(ctx context.Context, dir string, release Release, force bool, log io.Writer) (report string, err error) {
	root, err := moduleRoot(dir)
	if err != nil {
		return "", err
	}
	lock := flock.New(root, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	// Some network file systems cannot lock a folder, which should not keep their apps from upgrades.
	if locked, err := lock.TryLock(); err == nil && !locked {
		return "", fmt.Errorf("another upgrade of %s is running", root)
	}
	u, err := planUpgrade(root, release)
	if err != nil {
		return "", err
	}
	if u.isDone() {
		return fmt.Sprintf("nothing to do: %s has actord %s", root, release.version), nil
	}
	if !force {
		if err := cmp.Or(u.old.checkUnedited(), u.checkForward()); err != nil {
			return "", err
		}
	}
	if err := u.apply(ctx, log); err != nil {
		return "", err
	}
	if exists(filepath.Join(root, "vendor", "modules.txt")) {
		fmt.Fprintln(log, "run `go mod vendor`, since the app builds from its vendor folder")
	}
	return u.report(), nil
}

// upgrade is the change from what an app has to a release.
type upgrade struct {
	app     *appModule
	release Release
	old     oldCopy
	// fresh is the new copy, which a published release has no need of.
	fresh tree
}

func planUpgrade(root string, release Release) (*upgrade, error) {
	app, err := readAppModule(root)
	if err != nil {
		return nil, err
	}
	u := &upgrade{app: app, release: release}
	switch u.old, err = app.copy(); {
	case errors.Is(err, errNoCopy) && app.replacement != "":
		return nil, fmt.Errorf("%w, yet go.mod replaces actord with it; to upgrade, remove that replace line", err)
	case errors.Is(err, errNoCopy) && release.published():
		// It is not in use, and not in the way.
	case err != nil:
		return nil, err
	}
	if release.published() {
		return u, nil
	}
	wanted, err := importedPackages(root)
	if err != nil {
		return nil, err
	}
	u.fresh, err = release.copyFor(wanted)
	return u, err
}

func (u *upgrade) isDone() bool {
	if u.release.published() {
		return u.app.replacement == "" && u.app.required == u.release.version && len(u.old.files) == 0
	}
	return u.app.replacement != "" && u.old.files.equal(u.fresh)
}

// from is the version that the app has, or empty if that is not known.
func (u *upgrade) from() string {
	if u.app.replacement == "" {
		return u.app.required
	}
	return u.old.version()
}

func (u *upgrade) checkForward() error {
	if from, to := u.from(), u.release.version; semver.IsValid(to) && semver.Compare(from, to) > 0 {
		return fmt.Errorf("the app has actord %s, which is later than this binary's %s. Install a newer actord, or pass --force to go back", from, to)
	}
	return nil
}

func (u *upgrade) apply(ctx context.Context, log io.Writer) error {
	root := u.app.root
	lean, err := u.release.requiredBy(u.app.files, u.app.replacement)
	if err != nil {
		return err
	}
	complete, err := u.release.completed(lean)
	if err != nil {
		return err
	}
	// The copy changes last, so that an upgrade which was cut short never looks done.
	if len(u.old.files) == 0 && len(u.fresh) == 0 {
		err = complete.write(root)
	} else {
		err = swap(u.old.dir, u.fresh, func() error { return complete.write(root) })
	}
	if err != nil {
		return errors.Join(err, u.app.files.write(root))
	}
	// Starting from the lean files raises none of the app's own requirements without need.
	tidy(ctx, root, lean, log)
	return nil
}

func (u *upgrade) report() string {
	change := fmt.Sprintf("%s now has actord %s", u.app.root, u.release.version)
	if from := u.from(); from != "" && from != u.release.version {
		change += ", in place of " + from
	}
	place, err := filepath.Rel(u.app.root, u.old.dir)
	if err != nil {
		place = u.old.dir
	}
	switch had := len(u.old.files); {
	case !u.release.published() && had > 0:
		return fmt.Sprintf("%s: replaced the %d files of %s with %d", change, had, place, len(u.fresh))
	case !u.release.published():
		return fmt.Sprintf("%s: wrote %d files to %s", change, len(u.fresh), place)
	case had > 0:
		return fmt.Sprintf("%s: go.mod requires it, and %s is removed", change, place)
	default:
		return change + ": go.mod requires it"
	}
}
