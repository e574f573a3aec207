package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const segmentSuffix = ".log"

// folder names the segments. The names hint at the salt, so that another register does not take them for its own.
type folder struct {
	dir  string
	salt uint64
}

func (f folder) prefix() string { return fmt.Sprintf("%08x-", checksum(le.AppendUint64(nil, f.salt))) }

func (f folder) path(number int64) string {
	return filepath.Join(f.dir, fmt.Sprintf("%s%08d%s", f.prefix(), number, segmentSuffix))
}

// list returns the number of each segment by its path. That of another register's segment is 0.
func (f folder) list() (map[string]int64, error) {
	names, err := os.ReadDir(f.dir)
	numbers := map[string]int64{}
	for _, name := range names {
		if strings.HasSuffix(name.Name(), segmentSuffix) {
			var number int64
			_, _ = fmt.Sscanf(name.Name(), f.prefix()+"%d", &number)
			numbers[filepath.Join(f.dir, name.Name())] = number
		}
	}
	return numbers, err
}
