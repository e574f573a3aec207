package store

const (
	milestoneEvents = 256
	// milestoneStateBytes keeps milestones a small part of the file.
	milestoneStateBytes = 8 << 10
)

func (s *Store) putMilestone(stream *cachedStream) {
	snapshot := stream.Snapshot
	if len(snapshot.State) > milestoneStateBytes {
		snapshot = Snapshot{}
	}
	s.db.Write(`INSERT INTO actord_milestones VALUES (?, ?, ?, ?, ?, ?, ?)`).
		Text(stream.key.Aggregate).Text(stream.key.ID).Int(stream.Version).Int(stream.Head).
		Int(snapshot.Position).Text(snapshot.Code).TextBytes(snapshot.State).Run()
}

// Around brackets a version of a stream. Its Version and Head are those of a
// near event at or after that version, and its Snapshot is the last one by code
// at or before it, or zero. The Version is lower only if the stream ends there.
func (s *View) Around(key Key, version int64, code string) Stream {
	now := s.Stream(key)
	around := Stream{Version: now.Version, Head: now.Head}
	after := s.db.Read(`SELECT version, head FROM actord_milestones WHERE aggregate = ? AND aggregate_id = ? AND version >= ? ORDER BY version LIMIT 1`)
	for row := range after.Text(key.Aggregate).Text(key.ID).Int(version).Rows() {
		around.Version, around.Head = row.Int(), row.Int()
	}
	before := s.db.Read(`SELECT state_position, state FROM actord_milestones
		WHERE aggregate = ? AND aggregate_id = ? AND version <= ? AND state_code = ? ORDER BY version DESC LIMIT 1`)
	for row := range before.Text(key.Aggregate).Text(key.ID).Int(version).Text(code).Rows() {
		around.Snapshot = Snapshot{row.Int(), code, row.Bytes()}
	}
	return around
}
