package main

import (
	"os"
	"path/filepath"
)

// checkout is a copy of actord's source, with the program that is built from it.
type checkout struct {
	root, binary string
	modules      map[string][]byte
}

// module builds a folder of handlers with the checkout's own SDK and program.
func (l *lab) module(from *checkout, dir string) (file []byte, err error) {
	if from.modules[dir] == nil {
		out := filepath.Join(l.scratch, "module.wasm")
		if _, err := runTool(l.ctx, from.root, nil, from.binary, "build", dir, "-o", out); err != nil {
			return nil, err
		}
		from.modules[dir], err = os.ReadFile(out)
	}
	return from.modules[dir], err
}

// findBaseline says where the commit to compare with is kept.
func (l *lab) findBaseline() error {
	commit, err := runTool(l.ctx, l.own.root, nil, "git", "rev-parse", "--verify", "--end-of-options", l.Baseline+"^{commit}")
	root := filepath.Join(l.tools, commit)
	l.baseline = &checkout{root: root, binary: root + ".actord", modules: map[string][]byte{}}
	return err
}

func (l *lab) installBaseline() error {
	root := l.baseline.root
	run := func(dir string, argv ...string) func() error {
		return func() error {
			_, err := runTool(l.ctx, dir, []string{"CGO_ENABLED=0"}, argv...)
			return err
		}
	}
	return then(os.MkdirAll(root, 0o700),
		run(l.own.root, "git", "archive", "--output", root+".tar", filepath.Base(root)),
		run(root, "tar", "-xf", root+".tar"),
		run(root, "go", "build", "-o", l.baseline.binary, "./cmd/actord"))
}
