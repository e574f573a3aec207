package cluster

import (
	"context"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/actord/actord/app"
)

// uploadPrefix starts the keys of the settings that list the uploads, since listing all objects is slow.
const uploadPrefix = "upload."

// staging keeps the files of restores in the object store. It implements node.Staging.
type staging struct {
	*env
	settings *bucket
	objects  *objects
}

func stagedObject(id, name string) string { return "restores/" + id + "/" + name }

func (s *staging) Put(id, name string, content io.Reader) error {
	return s.objects.put(stagedObject(id, name), content)
}

func (s *staging) Get(id, name string, into io.Writer) error {
	return s.objects.get(stagedObject(id, name), into)
}

func (s *staging) Size(id, name string) (size int64, err error) {
	err = s.retry("describe "+stagedObject(id, name), func(ctx context.Context) error {
		info, err := s.objects.store.GetInfo(ctx, stagedObject(id, name))
		if errors.Is(err, jetstream.ErrObjectNotFound) {
			return app.AsError(err, app.NotFound)
		} else if err == nil {
			size = int64(info.Size)
		}
		return err
	})
	return size, err
}

func (s *staging) Remove(id, name string) error { return s.objects.remove(stagedObject(id, name)) }

func (s *staging) Renew(id string) error {
	return s.retry("note the upload", func(ctx context.Context) error {
		_, err := s.settings.Put(ctx, uploadPrefix+id, nil)
		return err
	})
}

// withSettings gives f the stream behind the settings, and the start of the uploads' subjects.
// Unlike the bucket, that lists keys at its leader and removes them without a trace.
func (s *staging) withSettings(what string, f func(ctx context.Context, stream jetstream.Stream, prefix string) error) error {
	return s.retry(what, func(ctx context.Context) error {
		stream, err := s.js.Stream(ctx, "KV_"+s.settings.Bucket())
		if err != nil {
			return err
		}
		return f(ctx, stream, "$KV."+s.settings.Bucket()+"."+uploadPrefix)
	})
}

func (s *staging) Uploads() (stamps map[string]int64, err error) {
	err = s.withSettings("list the uploads", func(ctx context.Context, stream jetstream.Stream, prefix string) error {
		info, err := stream.Info(ctx, jetstream.WithSubjectFilter(prefix+"*"))
		if err != nil {
			return err
		}
		stamps = map[string]int64{}
		for subject := range info.State.Subjects {
			last, err := stream.GetLastMsgForSubject(ctx, subject)
			if err != nil {
				return err
			}
			stamps[strings.TrimPrefix(subject, prefix)] = int64(last.Sequence)
		}
		return nil
	})
	return stamps, err
}

func (s *staging) Drop(id string) error {
	if err := s.objects.removeAll(stagedObject(id, "")); err != nil {
		return err
	}
	return s.withSettings("remove the upload", func(ctx context.Context, stream jetstream.Stream, prefix string) error {
		return stream.Purge(ctx, jetstream.WithPurgeSubject(prefix+id))
	})
}

// restorePeers implements node.Peers.
type restorePeers struct {
	*inventory
	// stopOwn stops this node's tenants.
	stopOwn func()
}

func (p *restorePeers) Tenants(ctx context.Context) (names []string, err error) {
	tenants, err := p.inventory.Tenants(ctx, "", "", math.MaxInt32)
	for _, tenant := range tenants {
		names = append(names, tenant.Name)
	}
	return names, err
}

func (p *restorePeers) StopTenants(ctx context.Context) error {
	// Without a lease it would know of no other node.
	if err := p.Ready(); err != nil {
		return err
	}
	p.stopOwn()
	ctx, cancel := context.WithTimeout(ctx, 4*electionTime)
	defer cancel()
	_, err := callPeers[none](ctx, p.peers, stopPath, p.revision())
	return err
}
