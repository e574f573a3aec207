package sqlitewriter

import (
	"io"

	lib "modernc.org/sqlite/lib"
)

// rollbackVersion in a file's header says that it has no write-ahead log, so
// that it can be read where nothing can be written.
const rollbackVersion = 1

// Image is a file and its log as they are at one moment, read as the bytes of one whole file.
type Image struct {
	// Reader sees that moment too.
	Reader           *Reader
	pages, pageBytes int64
	// rest is what is unread of page number done, in buffer.
	done         int64
	rest, buffer []byte
}

// OpenImage opens a backup, or a file whose Writer is open.
func OpenImage(path string) (*Image, error) {
	r := Inspect(path)
	r.Freeze()
	image := &Image{Reader: r, pages: r.Read(`PRAGMA page_count`).Scalar(), pageBytes: r.Read(`PRAGMA page_size`).Scalar()}
	if err := r.err; err != nil {
		r.Close()
		return nil, err
	}
	return image, nil
}

// Bytes is the size of the whole image.
func (i *Image) Bytes() int64 { return i.pages * i.pageBytes }

// Verify reads each page, and fails on one that is damaged.
func (i *Image) Verify() error {
	i.Reader.checkPages(`PRAGMA quick_check(1)`)
	return i.Reader.err
}

// Read implements io.Reader.
func (i *Image) Read(into []byte) (n int, _ error) {
	for n < len(into) && (len(i.rest) > 0 || i.nextPage()) {
		copied := copy(into[n:], i.rest)
		i.rest, n = i.rest[copied:], n+copied
	}
	if n < len(into) && i.Reader.err == nil {
		return n, io.EOF
	}
	return n, i.Reader.err
}

func (i *Image) nextPage() bool {
	if i.done == i.pages {
		return false
	}
	i.done++
	i.buffer = i.buffer[:0]
	for row := range i.Reader.Read(`SELECT data FROM sqlite_dbpage WHERE pgno = ?`).Int(i.done).Rows() {
		i.buffer = append(i.buffer, row.View()...)
	}
	if int64(len(i.buffer)) != i.pageBytes {
		i.Reader.Fail(&Error{Code: lib.SQLITE_CORRUPT, Message: "a page is missing"})
		return false
	}
	if i.rest = i.buffer; i.done == 1 {
		i.rest[writeVersionOffset], i.rest[readVersionOffset] = rollbackVersion, rollbackVersion
	}
	return true
}

// Close lets the log be reused.
func (i *Image) Close() { i.Reader.Close() }
