package store

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/actord/actord/app"
)

const (
	// cacheBytes bounds the streams that are kept in memory.
	cacheBytes = 32 << 20
	// streamBytes is about what a stream takes besides its id and state.
	streamBytes = 200
	// largeStateBytes keeps a row of streams within its page.
	largeStateBytes = 512
	// hotEvents bounds the events that a crash makes a small state fold again.
	hotEvents = 1000
	// sliceBytes bounds the streams that one Tidy writes, unless commands outpace that.
	sliceBytes = 64 << 10
)

// Key names a stream.
type Key struct{ Aggregate, ID string }

// Stream is where a stream stands.
type Stream struct {
	Version int64
	// Head is the position of the last event.
	Head     int64
	Snapshot Snapshot
	// Kept, if set, is the state at Head as the snapshot's code holds it in a
	// guest. Unsaved is the size of the events since the snapshot. Neither is stored.
	Kept    app.Kept
	Unsaved int
}

// Snapshot is a state, and what it is valid for.
type Snapshot struct {
	// Position is that of the last event that State includes.
	Position int64
	// Code identifies the code that folded it.
	Code  string
	State []byte
}

type cachedStream struct {
	Stream
	key Key
	// dirty means that the file's row is behind.
	dirty bool
	// partial means that the stream is known from the tail only, without its snapshot.
	partial bool
	// unwritten counts the events since the row was last written.
	unwritten int
}

func (c *cachedStream) weight() int { return streamBytes + len(c.key.ID) + len(c.Snapshot.State) }

// streamIndex is the streams table together with the tail of the log.
type streamIndex struct {
	cached map[Key]*cachedStream
	weight int
	// The table is complete up to indexed.
	indexed   int64
	tailBytes int
	dirty     []*cachedStream
	// writing is being stored slice by slice, which completes the table up to target.
	writing []*cachedStream
	target  int64
	// touched counts the streams that became dirty since the last slice.
	touched int
	// hot holds busy streams, whose rows are written ahead of the others.
	hot []*cachedStream
}

func (x *streamIndex) add(key Key) *cachedStream {
	// The key's strings may be small parts of a large request.
	stream := &cachedStream{key: Key{strings.Clone(key.Aggregate), strings.Clone(key.ID)}}
	x.cached[stream.key] = stream
	x.weight += stream.weight()
	return stream
}

func (x *streamIndex) touch(stream *cachedStream) {
	if !stream.dirty {
		stream.dirty = true
		x.dirty = append(x.dirty, stream)
		x.touched++
	}
}

func (s *Store) readTail() {
	x := &s.streams
	x.cached, x.indexed = map[Key]*cachedStream{}, s.Mark(indexedMark)
	tail := s.db.Read(`SELECT aggregate, aggregate_id, version, position FROM actord_events WHERE position > ? ORDER BY position`)
	for row := range tail.Int(x.indexed).Rows() {
		key := Key{row.Text(), row.Text()}
		stream := x.cached[key]
		if stream == nil {
			stream = x.add(key)
		}
		stream.Version, stream.Head, stream.partial = row.Int(), row.Int(), true
		x.touch(stream)
	}
}

// Stream returns where a stream stands. One without events is all zero.
func (s *View) Stream(key Key) Stream { return s.stream(key).Stream }

func (s *View) stream(key Key) *cachedStream {
	stream := s.streams.cached[key]
	if stream == nil {
		stream = s.streams.add(key)
	} else if !stream.partial {
		return stream
	}
	query := s.db.Read(`SELECT version, head, state_position, state_code, state FROM actord_streams WHERE aggregate = ? AND aggregate_id = ?`)
	for row := range query.Text(key.Aggregate).Text(key.ID).Rows() {
		stream.Version, stream.Head = max(stream.Version, row.Int()), max(stream.Head, row.Int())
		stream.Snapshot = Snapshot{row.Int(), row.Text(), row.Bytes()}
	}
	if snapshot := &stream.Snapshot; snapshot.Position > 0 && snapshot.State == nil {
		query := s.db.Read(`SELECT state FROM actord_large_states WHERE aggregate = ? AND aggregate_id = ?`)
		for row := range query.Text(key.Aggregate).Text(key.ID).Rows() {
			snapshot.State = row.Bytes()
		}
		if snapshot.State == nil {
			*snapshot = Snapshot{}
		}
	}
	stream.partial = false
	s.streams.weight += len(stream.Snapshot.State)
	return stream
}

// SetSnapshot keeps a stream's state. It reaches the file when the tail is next indexed.
func (s *Store) SetSnapshot(key Key, snapshot Snapshot) {
	stream := s.stream(key)
	s.streams.weight += len(snapshot.State) - len(stream.Snapshot.State)
	if stream.Unsaved = 0; snapshot.Code != stream.Snapshot.Code {
		stream.Kept = app.Kept{}
	}
	// The state may be a small part of a large response.
	stream.Snapshot = Snapshot{snapshot.Position, snapshot.Code, bytes.Clone(snapshot.State)}
	s.streams.touch(stream)
}

// SetKept notes where a guest holds a stream's state. The next event voids it.
func (s *Store) SetKept(key Key, kept app.Kept) { s.stream(key).Kept = kept }

// Overweight reports whether the cache needs Tidy even though nothing was written.
func (s *Store) Overweight() bool { return s.streams.weight > cacheBytes }

func (s *Store) tidyStreams() (more bool) {
	x := &s.streams
	for _, stream := range x.hot {
		s.writeStream(stream)
	}
	if x.hot = nil; s.Overweight() {
		x.evict()
	}
	if len(x.writing) == 0 {
		if s.position-x.indexed < tailRows && x.tailBytes < cacheBytes && !s.Overweight() {
			return false
		}
		s.beginIndexing()
	}
	rows, weight := 0, 0
	for rows < len(x.writing) && (weight < sliceBytes || rows < 2*x.touched) {
		weight += x.writing[rows].weight()
		rows++
	}
	s.writeStreams(rows)
	return len(x.writing) > 0 || s.Overweight()
}

// evict forgets clean streams, in the map's random order, until there is room again.
func (x *streamIndex) evict() {
	if len(x.cached) == len(x.dirty)+len(x.writing) {
		return
	}
	for key, stream := range x.cached {
		if x.weight < cacheBytes*3/4 {
			return
		}
		if !stream.dirty {
			x.weight -= stream.weight()
			delete(x.cached, key)
		}
	}
}

func (s *Store) beginIndexing() {
	x := &s.streams
	x.writing, x.dirty, x.target, x.tailBytes, x.touched = append(x.writing, x.dirty...), nil, s.position, 0, 0
	slices.SortFunc(x.writing, func(a, b *cachedStream) int {
		return cmp.Or(strings.Compare(a.key.Aggregate, b.key.Aggregate), strings.Compare(a.key.ID, b.key.ID))
	})
}

// writeStreams stores the next n streams. A row may thus be ahead of the mark,
// which is harmless: reading the tail arrives at the same head or a later one.
func (s *Store) writeStreams(n int) {
	x := &s.streams
	for _, stream := range x.writing[:n] {
		s.writeStream(stream)
		stream.dirty = false
	}
	if x.writing, x.touched = x.writing[n:], 0; len(x.writing) == 0 {
		x.writing, x.indexed = nil, x.target
		s.putMark(Mark{indexedMark, x.indexed})
	}
}

func (s *Store) writeStream(stream *cachedStream) {
	key, snapshot := stream.key, s.stream(stream.key).Snapshot
	if len(snapshot.State) > largeStateBytes {
		s.db.Write(`INSERT INTO actord_large_states VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET state = excluded.state`).
			Text(key.Aggregate).Text(key.ID).TextBytes(snapshot.State).Run()
		snapshot.State = nil
	}
	s.db.Write(`INSERT OR REPLACE INTO actord_streams VALUES (?, ?, ?, ?, ?, ?, ?)`).
		Text(key.Aggregate).Text(key.ID).Int(stream.Version).Int(stream.Head).
		Int(snapshot.Position).Text(snapshot.Code).TextBytes(snapshot.State).Run()
	stream.unwritten = 0
}

// flushStreams indexes the tail if it is long, or if a state was folded from
// events before it, which could take long to do again.
func (s *Store) flushStreams() {
	x := &s.streams
	refolded := slices.ContainsFunc(x.dirty, func(stream *cachedStream) bool { return stream.Version > closingTailRows })
	if refolded || len(x.writing) > 0 || s.position-x.indexed >= closingTailRows {
		s.beginIndexing()
		s.writeStreams(len(x.writing))
	}
}
