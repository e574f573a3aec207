package cluster

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

const (
	objectBucket = "actord_objects"
	// transferTime bounds one upload or download, and stallTime how long it may make no progress.
	transferTime = time.Hour
	stallTime    = 3 * requestTime
)

// objects is the object store, which holds snapshots, modules and the files of restores.
type objects struct {
	*env
	store jetstream.ObjectStore
}

// progress is written the bytes of a transfer, and resets its watchdog each time.
type progress struct{ watchdog *time.Timer }

func (p progress) Write(chunk []byte) (int, error) {
	p.watchdog.Reset(stallTime)
	return len(chunk), nil
}

func (o *objects) transfer() (context.Context, progress, func()) {
	ctx, cancel := context.WithTimeout(o.ctx, transferTime)
	return ctx, progress{time.AfterFunc(stallTime, cancel)}, cancel
}

func (o *objects) put(name string, content io.Reader) error {
	ctx, progress, done := o.transfer()
	defer done()
	_, err := o.store.Put(ctx, jetstream.ObjectMeta{Name: name}, io.TeeReader(content, progress))
	return unavailable("store "+name, err)
}

// get fails if what it wrote is not the whole object.
func (o *objects) get(name string, into io.Writer) error {
	ctx, progress, done := o.transfer()
	defer done()
	object, err := o.store.Get(ctx, name)
	if err != nil {
		return unavailable("give "+name, err)
	}
	info, err := object.Info()
	if err != nil {
		return unavailable("give "+name, errors.Join(err, object.Close()))
	}
	// Nothing interrupts a read that waits for a missing chunk, so it runs on a goroutine that can be abandoned.
	chunks, pipe := io.Pipe()
	go func() {
		defer object.Close()
		_, err := io.Copy(pipe, object)
		pipe.CloseWithError(err)
	}()
	context.AfterFunc(ctx, func() { pipe.CloseWithError(errors.New("a part did not come")) })
	size, err := io.Copy(io.MultiWriter(into, progress), chunks)
	if err == nil && uint64(size) != info.Size {
		err = io.ErrUnexpectedEOF
	}
	return unavailable("give "+name, err)
}

// The store keeps an object as parts and a note.
const (
	// JetStream stores an object as chunks on one subject, and its metadata on another.
	chunksPrefix = "$O." + objectBucket + ".C."
	notesPrefix  = "$O." + objectBucket + ".M."
)

func metaSubject(name string) string {
	return notesPrefix + base64.URLEncoding.EncodeToString([]byte(name))
}

// remove deletes an object, and also the metadata that JetStream would keep of it for ever.
func (o *objects) remove(name string) error {
	if name == "" {
		return nil
	}
	return o.retry("delete "+name, func(ctx context.Context) error {
		stream, err := o.js.Stream(ctx, "OBJ_"+objectBucket)
		if err == nil {
			err = o.store.Delete(ctx, name)
		}
		if err != nil && !errors.Is(err, jetstream.ErrObjectNotFound) {
			return err
		}
		return stream.Purge(ctx, jetstream.WithPurgeSubject(metaSubject(name)))
	})
}

// removeAll removes the objects under a prefix. It finds them at the leader, since the store's list may lack the newest.
func (o *objects) removeAll(prefix string) error {
	var notes map[string]uint64
	err := o.retry("list objects", func(ctx context.Context) error {
		stream, err := o.js.Stream(ctx, "OBJ_"+objectBucket)
		if err != nil {
			return err
		}
		info, err := stream.Info(ctx, jetstream.WithSubjectFilter(notesPrefix+">"))
		if err == nil {
			notes = info.State.Subjects
		}
		return err
	})
	var removing errgroup.Group
	removing.SetLimit(requestsAtOnce)
	for subject := range notes {
		if name, _ := base64.URLEncoding.DecodeString(strings.TrimPrefix(subject, notesPrefix)); strings.HasPrefix(string(name), prefix) {
			removing.Go(func() error { return o.remove(string(name)) })
		}
	}
	return errors.Join(err, removing.Wait())
}

// sweep deletes the objects under a prefix except keep, and the chunks of uploads that broke off.
// Once it has listed them, it goes on only if current says that keep is still the one to keep.
func (o *objects) sweep(prefix, keep string, current func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(o.ctx, 4*electionTime)
	defer cancel()
	stream, err := o.js.Stream(ctx, "OBJ_"+objectBucket)
	if err != nil {
		return unavailable("list objects", err)
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return unavailable("list objects", err)
	}
	listed, err := o.store.List(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return unavailable("list objects", err)
	}
	ok, err := current()
	if err != nil || !ok {
		return err
	}
	for _, object := range listed {
		delete(info.State.Subjects, metaSubject(object.Name))
		if delete(info.State.Subjects, chunksPrefix+object.NUID); strings.HasPrefix(object.Name, prefix) && object.Name != keep {
			err = errors.Join(err, o.remove(object.Name))
		}
	}
	// The list may come from a replica that is behind. If it lacks any object's metadata, chunks that look orphaned may be in use.
	for subject := range info.State.Subjects {
		if !strings.HasPrefix(subject, chunksPrefix) {
			return err
		}
	}
	for subject := range info.State.Subjects {
		if chunk, _ := stream.GetLastMsgForSubject(ctx, subject); chunk != nil && info.TimeStamp.Sub(chunk.Time) > 4*electionTime {
			err = errors.Join(err, stream.Purge(ctx, jetstream.WithPurgeSubject(subject)))
		}
	}
	return err
}
