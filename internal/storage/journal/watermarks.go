package journal

import (
	"os"
	"path/filepath"

	"github.com/actord/actord/internal/storage/files"
)

// A segment whose end is wiped, or that is replaced by an older copy, looks as if it ended there. So another
// file notes how far the latest segments were synced. It is never synced itself, and may be behind or torn, but not ahead.
const (
	watermarksFile = "watermarks"
	// Each segment has the slot of its number, modulo this.
	watermarkSlots = 16
	// A slot holds the salt, the segment's number, its end, and their checksum.
	watermarkBytes = 32
)

func (f folder) watermarksPath() string { return filepath.Join(f.dir, watermarksFile) }

// readWatermarks gives where segments end at least, by their numbers. While the journal is written, it must precede reading them.
func (f folder) readWatermarks() map[int64]int64 {
	data, _ := os.ReadFile(f.watermarksPath())
	ends := map[int64]int64{}
	for ; len(data) >= watermarkBytes; data = data[watermarkBytes:] {
		if le.Uint64(data) == f.salt && le.Uint64(data[24:]) == uint64(checksum(data[:24])) {
			ends[int64(le.Uint64(data[8:]))] = int64(le.Uint64(data[16:]))
		}
	}
	return ends
}

// watermarks writes that file. Its errors fail no append, since the record is stored without it.
type watermarks struct {
	file files.File
	slot [watermarkBytes]byte
}

func (w *watermarks) note(f folder, segment, end int64) {
	if w.file == nil {
		open := files.Create
		if files.Exists(f.watermarksPath()) {
			open = files.Open
		}
		file, err := open(f.watermarksPath())
		if err != nil {
			return
		}
		w.file = file
	}
	slot := le.AppendUint64(le.AppendUint64(le.AppendUint64(w.slot[:0], f.salt), uint64(segment)), uint64(end))
	_, _ = w.file.WriteAt(le.AppendUint64(slot, uint64(checksum(slot))), segment%watermarkSlots*watermarkBytes)
}

func (w *watermarks) close() {
	if w.file != nil {
		_ = w.file.Close()
	}
}
