package journal

import (
	"encoding/hex"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const sampleSalt = 0x0102030405060708

func sampleSegment() []byte {
	frame, l := appendFrame(nil, sampleSalt, 3, 0, []Record{
		{"acme", Head{Birth, Place{-2, 0}}, nil, false}, {"globex", Head{Commit, Place{5, 6}}, []byte("a commit"), false},
	})
	return slices.Concat(frame, frame[:l.size], make([]byte, labelFixed))
}

func TestTheBytesOfAFrameNeverChange(t *testing.T) {
	golden, err := os.ReadFile("testdata/segment.txt")
	require.NoError(t, err)
	require.Equal(t, strings.ReplaceAll(string(golden), "\r", ""), hex.Dump(sampleSegment()))
	found := scan(sampleSegment(), sampleSalt, 3)
	require.NoError(t, found.loss)
	require.Len(t, found.frames, 1)
	require.Equal(t, []string{"acme", "globex"}, found.frames[0].tenants)
}

func FuzzScan(f *testing.F) {
	f.Add(sampleSegment(), false)
	f.Add(sampleSegment(), true)
	f.Fuzz(func(t *testing.T, data []byte, mend bool) {
		// Few changes would get past the checksum otherwise.
		if data = slices.Clone(data); mend && len(data) >= labelFixed {
			size := min(max(int(le.Uint32(data[saltBytes+4:])), labelFixed), len(data))
			le.PutUint32(data[saltBytes:], labelChecksum(3, data[:size]))
		}
		if found := scan(data, sampleSalt, 3); found.loss == nil {
			require.LessOrEqual(t, found.end, int64(len(data)))
		}
	})
}
