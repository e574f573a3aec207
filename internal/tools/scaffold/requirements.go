package scaffold

import (
	"bytes"
	"cmp"
	"errors"
	"go/version"
	"slices"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"
)

// unpublished is the version that an app requires while a copy stands in for it.
const unpublished = "v0.0.0"

// requiredBy returns an app's files with the release as its actord. One that is not
// published is found in the folder replacement, or else in the usual place.
func (r Release) requiredBy(app moduleFiles, replacement string) (moduleFiles, error) {
	own, err := r.goMod()
	if err != nil {
		return app, err
	}
	sums, err := r.goSum()
	if err != nil {
		return app, err
	}
	lines := slices.Collect(bytes.Lines(withLF(slices.Concat(sums, bytes.TrimSpace(app.sum), []byte("\n")))))
	slices.SortFunc(lines, bytes.Compare)
	app.sum = bytes.TrimLeft(slices.Concat(slices.CompactFunc(lines, bytes.Equal)...), "\n")

	app.mod, err = editGoMod(app.mod, func(file *modfile.File) (err error) {
		if file.Go == nil || version.Compare("go"+file.Go.Version, "go"+own.Go.Version) < 0 {
			err = file.AddGoStmt(own.Go.Version)
			if file.Toolchain != nil && version.Compare(file.Toolchain.Name, "go"+own.Go.Version) <= 0 {
				file.DropToolchainStmt()
			}
		}
		if !r.published() {
			return errors.Join(err, file.AddRequire(modulePath, unpublished), file.AddReplace(modulePath, "", cmp.Or(replacement, "./"+copyDir), ""))
		}
		for _, replace := range file.Replace {
			if replace.Old.Path == modulePath {
				err = errors.Join(err, file.DropReplace(modulePath, replace.Old.Version))
			}
		}
		return errors.Join(err, file.AddRequire(modulePath, r.version))
	})
	return app, err
}

// completed also lists all of actord's requirements. That is more than the app
// needs, but it builds as it is, and takes neither Go nor a network to work out.
func (r Release) completed(app moduleFiles) (moduleFiles, error) {
	own, err := r.goMod()
	if err != nil {
		return app, err
	}
	app.mod, err = editGoMod(app.mod, func(file *modfile.File) (err error) {
		for _, required := range own.Require {
			module := required.Mod
			at := slices.IndexFunc(file.Require, func(r *modfile.Require) bool { return r.Mod.Path == module.Path })
			if at < 0 {
				file.AddNewRequire(module.Path, module.Version, module.Path != assertions)
			} else if semver.Compare(file.Require[at].Mod.Version, module.Version) < 0 {
				err = errors.Join(err, file.AddRequire(module.Path, module.Version))
			}
		}
		file.SetRequireSeparateIndirect(file.Require)
		return err
	})
	return app, err
}

func editGoMod(text []byte, change func(*modfile.File) error) ([]byte, error) {
	file, err := modfile.Parse("go.mod", withLF(text), nil)
	if err != nil {
		return nil, err
	}
	if err := change(file); err != nil {
		return nil, err
	}
	file.Cleanup()
	return file.Format()
}
