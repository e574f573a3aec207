package store

import (
	"encoding/hex"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fill gives all that a value holds a content of its own, which follows from its name.
func fill(value reflect.Value, name string) {
	switch value.Kind() {
	case reflect.Struct:
		for field, part := range value.Fields() {
			if field.IsExported() {
				fill(part, field.Name)
			}
		}
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem(), name)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0), name)
	case reflect.Array:
		fill(value.Index(value.Len()-1), name)
	case reflect.String:
		value.SetString(name)
	case reflect.Bool:
		value.SetBool(true)
	default:
		number, _ := strconv.ParseInt(name[:min(len(name), 8)], 36, 64)
		value.Set(reflect.ValueOf(number).Convert(value.Type()))
	}
}

// wholeBatch sets every field that a commit keeps.
func wholeBatch() *Batch {
	var batch *Batch
	fill(reflect.ValueOf(&batch).Elem(), "")
	batch.Events[0].Caller.Claims = ""
	batch.Letters[0].Intent = "Pin" // its name when the golden file was written
	batch.Done[0] = &Task{ID: batch.Done[0].ID, Lane: batch.Done[0].Lane}
	return batch
}

func TestACommitKeepsEveryFieldAndItsBytesNeverChange(t *testing.T) {
	whole := wholeBatch()
	batches := []*Batch{whole, {}, {Clock: -1}, {Tables: whole.Tables}}
	whole.Tables = nil
	var commit Commit
	for _, batch := range batches {
		commit.Add(batch)
	}
	again, err := commit.Batches()
	require.NoError(t, err)
	require.Equal(t, batches, again)

	golden, err := os.ReadFile("testdata/commit-2.txt")
	require.NoError(t, err)
	assert.Equal(t, strings.ReplaceAll(string(golden), "\r", ""), hex.Dump(commit), "a new field needs a new version or a new bit")
}

func TestACommitOfALaterReleaseIsRefusedAndNotAppliedInPart(t *testing.T) {
	for _, commit := range []Commit{{commitVersion + 1}, {commitVersion, 0x80, 0x80, 1}} {
		_, err := commit.Batches()
		assert.ErrorIs(t, err, ErrLaterRelease)
	}
}

func TestAReplayGivesTasksTheIDsThatTheyHad(t *testing.T) {
	original, copied := newSubject(t), newSubject(t)
	var commit Commit
	original.Write(&Batch{Tasks: []*Task{{Queue: "q"}, {Queue: "q"}}}, &commit)
	original.Write(&Batch{Done: []*Task{{ID: 2}}, Tasks: []*Task{{Queue: "q", Name: "third"}}}, &commit)
	batches, err := commit.Batches()
	require.NoError(t, err)
	require.NoError(t, copied.Replay(batches, Place{1, 1}))
	require.EqualValues(t, 3, original.Named("", "third").ID, "SQLite would have used 2 again")
	require.Equal(t, original.Named("", "third"), copied.Named("", "third"))
}

func TestWritesThatNoJournalHasAreNeverSaved(t *testing.T) {
	s := newSubject(t)
	s.Write(&Batch{Marks: []Mark{{"mark", 1}}}, new(Commit))
	require.ErrorIs(t, s.Close(), errUncommitted)
	s.open()
	require.Zero(t, s.Mark("mark"))
}

func FuzzCommit(f *testing.F) {
	var whole Commit
	whole.Add(wholeBatch())
	f.Add([]byte(whole))
	f.Add([]byte(whole[:len(whole)/2]))
	f.Fuzz(func(t *testing.T, data []byte) {
		batches, err := Commit(data).Batches()
		if err != nil {
			return
		}
		var written Commit
		for _, batch := range batches {
			written.Add(batch)
		}
		again, err := written.Batches()
		require.NoError(t, err)
		require.Equal(t, batches, again)
		_ = newSubject(t).Replay(batches, Place{1, 1})
	})
}
