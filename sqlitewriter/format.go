package sqlitewriter

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/actord/actord/internal/storage/files"
)

var errEmpty = Damage("it is empty")

// Format is a kind of file and the history of its schema.
type Format struct {
	// ApplicationID tells this kind of file from other SQLite files.
	ApplicationID int32
	// Migrations holds schema/*.sql. The nth file by name makes version n.
	Migrations fs.FS

	blankOnce sync.Once
	blank     []byte
	blankErr  error
}

// OpenBlank returns a new file of a format that is only in memory.
func OpenBlank(format *Format) (*Writer, error) {
	w := blank(format)
	if err := w.err; err != nil {
		w.Abandon()
		return nil, err
	}
	return w, nil
}

func blank(format *Format) *Writer {
	w := OpenScratch()
	w.Script(`PRAGMA auto_vacuum = INCREMENTAL`) // which cannot be turned on later
	version, steps := w.version(format)
	w.migrate(format, version, steps)
	return w
}

// writeBlank writes a new file as a copy of a blank one, which is quicker than making its tables.
func (f *Format) writeBlank(path string, durably bool) error {
	f.blankOnce.Do(func() {
		w := blank(f)
		defer w.Abandon()
		if f.blank, f.blankErr = w.serialize(), w.err; w.err == nil {
			f.blank[writeVersionOffset], f.blank[readVersionOffset] = walVersion, walVersion
		}
	})
	if f.blankErr != nil {
		return f.blankErr
	}
	file, err := files.Create(path)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(f.blank, 0); err == nil && durably {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// These bytes of a file's header say that it uses a write-ahead log.
const (
	writeVersionOffset = 18
	readVersionOffset  = 19
	walVersion         = 2
)

func (c *conn) serialize() (file []byte) {
	c.made("main", func(name, size uintptr) int32 {
		image := lib.Xsqlite3_serialize(c.tls, c.db, name, size, 0)
		if image == 0 {
			return lib.SQLITE_NOMEM
		}
		file = bytes.Clone(libc.GoBytes(image, int(libc.AtomicLoadPUintptr(size))))
		lib.Xsqlite3_free(c.tls, image)
		return lib.SQLITE_OK
	})
	return file
}

// version returns the file's, which is 0 if it is empty, and the migrations. It fails on a file that it cannot read.
func (c *conn) version(format *Format) (version int, steps []string) {
	steps, err := fs.Glob(format.Migrations, "schema/*.sql")
	c.Fail(err)
	version = int(c.Read(`PRAGMA user_version`).Scalar())
	empty := version == 0 && c.Read(`SELECT count(*) FROM sqlite_schema`).Scalar() == 0
	if !empty && (version < 1 || c.Read(`PRAGMA application_id`).Scalar() != int64(format.ApplicationID)) {
		c.Fail(errors.New("it is another program's database"))
	}
	if version > len(steps) {
		c.Fail(fmt.Errorf("it has format %d, and this release reads up to %d; upgrade actord", version, len(steps)))
	}
	return version, steps
}

// Check fails on a file that is not of that format, or whose pages or indexes are unsound.
func (r *Reader) Check(format *Format) {
	if version, _ := r.version(format); version == 0 {
		r.Fail(errEmpty)
	}
	r.checkPages(`PRAGMA integrity_check(1)`)
}

// migrate brings the file to the newest version in one transaction.
func (w *Writer) migrate(format *Format, version int, steps []string) {
	if version < len(steps) {
		w.Begin()
		for _, step := range steps[version:] {
			sql, err := fs.ReadFile(format.Migrations, step)
			w.Fail(err)
			w.Script(string(sql))
		}
		w.Script(fmt.Sprintf(`PRAGMA application_id = %d; PRAGMA user_version = %d`, format.ApplicationID, len(steps)))
		w.Fail(w.Commit())
	}
}
