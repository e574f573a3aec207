package released_test

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/actord/actord/internal/testkit/released"
)

// A fixture is what the release stored, less the code of its modules. That is built
// again from the history. Another version of Go builds other bytes, so the hashes
// that the fixture has of them are changed to fit.

// The packages of the release that the fixtures have deployed. The first two are revisions of one module.
const (
	centsModule   = "internal/node/testdata/successor"
	fixtureModule = "internal/fixture/guest"
	bankModule    = "examples/bank"
	ledgerModule  = "examples/ledger"
)

// notes is what a fixture's users kept for themselves.
type notes struct {
	// Hashes is by package.
	Hashes map[string]string `json:"hashes"`
	// Tokens has "admin", "backend", "user" and "expired".
	Tokens map[string]string `json:"tokens"`
}

const (
	notesFile = "notes.json"
	nodeFile  = "data/node.db"
	// A file with this suffix stands for a module's code, and holds its hash.
	codeSuffix = ".code"
)

func hashOf(module []byte) string {
	sum := sha256.Sum256(module)
	return hex.EncodeToString(sum[:16])
}

func openSQLite(t *testing.T, path string) *sql.DB {
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// saveFixture takes the code out of dir, and packs the rest.
func saveFixture(t *testing.T, name, dir string, n notes) {
	if _, err := os.Stat(filepath.Join(dir, nodeFile)); err == nil {
		db := openSQLite(t, filepath.Join(dir, nodeFile))
		_, err := db.ExecContext(t.Context(), `DELETE FROM code; VACUUM`)
		require.NoError(t, err)
		require.NoError(t, db.Close())
	}
	write(t, filepath.Join(dir, notesFile), render(t, n))
	pack(t, name, func(yield func(string, []byte) bool) {
		for name, data := range filesIn(t, dir) {
			if bytes.HasPrefix(data, []byte("\x00asm")) {
				name, data = name+codeSuffix, []byte(hashOf(data))
			}
			if !yield(name, data) {
				return
			}
		}
	})
}

type fixture struct {
	notes
	dir string
	// rehash turns the hashes of the modules as they were built then into those of now, and unhash back.
	rehash, unhash *strings.Replacer
}

func (f *fixture) rehashed(data []byte) []byte { return []byte(f.rehash.Replace(string(data))) }
func (f *fixture) unhashed(data []byte) []byte { return []byte(f.unhash.Replace(string(data))) }

func loadFixture(t *testing.T, name string) *fixture {
	files := unpack(t, name)
	f := &fixture{notes: parse[notes](t, files[notesFile]), dir: t.TempDir()}
	code := map[string][]byte{}
	var pairs []string
	for dir, old := range f.Hashes {
		module := released.Module(t, dir)
		code[hashOf(module)], pairs = module, append(pairs, old, hashOf(module))
	}
	f.rehash = strings.NewReplacer(pairs...)
	slices.Reverse(pairs)
	f.unhash = strings.NewReplacer(pairs...)
	for name, original := range files {
		data := f.rehashed(original)
		name, isCode := strings.CutSuffix(f.rehash.Replace(name), codeSuffix)
		if isCode {
			data = code[string(data)]
		} else if strings.HasSuffix(name, "-wal") && !bytes.Equal(data, original) {
			mendChecksums(data)
		}
		write(t, filepath.Join(f.dir, name), data)
	}
	if files[nodeFile] != nil {
		insertCode(t, filepath.Join(f.dir, nodeFile), code)
	}
	return f
}

// insertCode leaves the code in the node's WAL alone, as a crash after a deploy does.
func insertCode(t *testing.T, path string, code map[string][]byte) {
	scratch := t.TempDir()
	db := openSQLite(t, write(t, filepath.Join(scratch, filepath.Base(path)), read(t, path)))
	_, err := db.ExecContext(t.Context(), `PRAGMA wal_autocheckpoint = 0; PRAGMA synchronous = OFF`)
	require.NoError(t, err)
	for hash, module := range code {
		_, err := db.ExecContext(t.Context(), `INSERT INTO code VALUES (?, ?)`, hash, module)
		require.NoError(t, err)
	}
	write(t, path+"-wal", read(t, filepath.Join(scratch, filepath.Base(path)+"-wal")))
}

// mendChecksums gives the frames of a SQLite WAL the running checksum of what they now hold.
func mendChecksums(wal []byte) {
	const headerBytes, frameHeaderBytes = 32, 24
	stored := binary.BigEndian
	// The magic number's last bit says how the machine that wrote it read words.
	words := []binary.ByteOrder{binary.LittleEndian, binary.BigEndian}[wal[3]&1]
	frameBytes := frameHeaderBytes + int(stored.Uint32(wal[8:]))
	salt, a, b := wal[16:24], stored.Uint32(wal[24:]), stored.Uint32(wal[28:])
	// Frames with another salt are left over from before the log was last reused.
	for rest := wal[headerBytes:]; len(rest) >= frameBytes && bytes.Equal(rest[8:16], salt); rest = rest[frameBytes:] {
		for _, summed := range [][]byte{rest[:8], rest[frameHeaderBytes:frameBytes]} {
			for ; len(summed) > 0; summed = summed[8:] {
				a += words.Uint32(summed) + b
				b += words.Uint32(summed[4:]) + a
			}
		}
		stored.PutUint32(rest[16:], a)
		stored.PutUint32(rest[20:], b)
	}
}
