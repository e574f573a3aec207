package store

import (
	"hash/fnv"

	"github.com/actord/actord/sqlitewriter"
)

// ownerMark is a hash of the tenant's name, by which a backup knows whose it is.
const ownerMark = "owner"

// Owner returns the mark that says whose a file is.
func Owner(tenant string) Mark {
	hash := fnv.New64a()
	hash.Write([]byte(tenant))
	return Mark{ownerMark, int64(hash.Sum64() | 1)}
}

// Image is a tenant's file as it is at one moment. Its bytes are a backup.
type Image struct{ *sqlitewriter.Image }

// OpenImage opens a backup, or a file that a Store has open.
func OpenImage(path string) (*Image, error) {
	image, err := sqlitewriter.OpenImage(path)
	if err != nil {
		return nil, err
	}
	addPrefixes(image.Reader)
	return &Image{image}, nil
}

// Summary reads all events.
func (i *Image) Summary() Summary { return summarize(i.Reader) }

// IsOf reports whether the image may be tenant's. One that names no owner may be anybody's.
func (i *Image) IsOf(tenant string) bool {
	owner := markOf(i.Reader, ownerMark)
	return owner == 0 || owner == Owner(tenant).Value
}

// HasWork reports whether there are timers, pending reactions or open letters.
func (i *Image) HasWork() bool {
	return i.Reader.Read(`SELECT EXISTS (SELECT 1 FROM actord_tasks) OR EXISTS (SELECT 1 FROM actord_letters WHERE status = 'open')`).Scalar() != 0
}

// Cramped is as in sqlitewriter.Writer.
func (s *Store) Cramped() bool { return s.db.Cramped() }
