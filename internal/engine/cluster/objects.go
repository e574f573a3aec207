package cluster

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// stallTime is how long a transfer may make no progress.
const stallTime = 3 * requestTime

// progress gives a transfer its stallTime anew with each part of it.
type progress struct{ watchdog *time.Timer }

func (p progress) Write(part []byte) (int, error) {
	p.watchdog.Reset(stallTime)
	return len(part), nil
}

func (c *Cluster) transfer() (context.Context, progress, func()) {
	ctx, cancel := context.WithTimeout(c.ctx, transferTime)
	return ctx, progress{time.AfterFunc(stallTime, cancel)}, cancel
}

func (c *Cluster) putObject(name string, content io.Reader) error {
	ctx, progress, done := c.transfer()
	defer done()
	_, err := c.objects.Put(ctx, jetstream.ObjectMeta{Name: name}, io.TeeReader(content, progress))
	return failed("store "+name, err)
}

// getObject fails if what it wrote is not the whole object.
func (c *Cluster) getObject(name string, into io.Writer) error {
	ctx, progress, done := c.transfer()
	defer done()
	object, err := c.objects.Get(ctx, name)
	if err != nil {
		return failed("give "+name, err)
	}
	info, err := object.Info()
	if err != nil {
		return failed("give "+name, errors.Join(err, object.Close()))
	}
	// Nothing interrupts a read that waits for a missing part, so that gets a goroutine to leave behind.
	parts, pipe := io.Pipe()
	go func() {
		defer object.Close()
		_, err := io.Copy(pipe, object)
		pipe.CloseWithError(err)
	}()
	context.AfterFunc(ctx, func() { pipe.CloseWithError(errors.New("a part did not come")) })
	size, err := io.Copy(io.MultiWriter(into, progress), parts)
	if err == nil && uint64(size) != info.Size {
		err = io.ErrUnexpectedEOF
	}
	return failed("give "+name, err)
}

// The store keeps an object as parts and a note.
const partsPrefix = "$O." + objectBucket + ".C."

func noteSubject(name string) string {
	return "$O." + objectBucket + ".M." + base64.URLEncoding.EncodeToString([]byte(name))
}

// deleteObject also removes the note that the store would keep of each deleted object.
func (c *Cluster) deleteObject(name string) error {
	if name == "" {
		return nil
	}
	return c.insist("delete "+name, func(ctx context.Context) error {
		stream, err := c.js.Stream(ctx, "OBJ_"+objectBucket)
		if err == nil {
			err = c.objects.Delete(ctx, name)
		}
		if err != nil && !errors.Is(err, jetstream.ErrObjectNotFound) {
			return err
		}
		return stream.Purge(ctx, jetstream.WithPurgeSubject(noteSubject(name)))
	})
}

// sweepObjects deletes a tenant's snapshots but one, and the parts of uploads that broke off.
func (c *Cluster) sweepObjects(tenant, keep string) error {
	ctx, cancel := context.WithTimeout(c.ctx, 4*patience)
	defer cancel()
	stream, err := c.js.Stream(ctx, "OBJ_"+objectBucket)
	if err != nil {
		return failed("list objects", err)
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return failed("list objects", err)
	}
	objects, err := c.objects.List(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return failed("list objects", err)
	}
	// Another node may have taken the tenant, and stored a later snapshot.
	last, err := c.read(tenant, 0)
	if err != nil || last.Owner != c.members.id || last.Snapshot != keep {
		return err
	}
	for _, object := range objects {
		delete(info.State.Subjects, noteSubject(object.Name))
		if delete(info.State.Subjects, partsPrefix+object.NUID); strings.HasPrefix(object.Name, snapshotPrefix(tenant)) && object.Name != keep {
			err = errors.Join(err, c.deleteObject(object.Name))
		}
	}
	// The list may come from a replica that is behind. Unless it has every note, parts that look stray may be in use.
	for subject := range info.State.Subjects {
		if !strings.HasPrefix(subject, partsPrefix) {
			return err
		}
	}
	for subject := range info.State.Subjects {
		if part, _ := stream.GetLastMsgForSubject(ctx, subject); part != nil && info.TimeStamp.Sub(part.Time) > 4*patience {
			err = errors.Join(err, stream.Purge(ctx, jetstream.WithPurgeSubject(subject)))
		}
	}
	return err
}
