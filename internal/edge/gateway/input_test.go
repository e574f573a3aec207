package gateway_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
)

func TestBadInputGetsAProblemAndChangesNothing(t *testing.T) {
	w := New(t, Limits(func(l *app.Limits) { l.ModuleBytes = 1000 }))
	w.Add("a", 1)
	const add = "aggregates/cell/a/add"
	for _, c := range []struct {
		request, body, want string
		headers             []string
	}{
		{"POST " + add, `{"n":`, "400 invalid malformed JSON", nil},
		{"POST " + add, `{"n":1,"m":2}`, "400 invalid m: unknown field", nil},
		{"POST " + add, `{"n":"1"}`, "400 invalid n: expected integer", nil},
		{"POST " + add, ``, `400 invalid payload: the field "n" is missing`, nil},
		{"POST " + add, N(1) + strings.Repeat(" ", 1<<20), "413 too_large the body is past the limit of 1048576", nil},
		{"POST " + add, N(1), "400 invalid idempotency key must not be empty", []string{"Idempotency-Key", `""`}},
		{"POST " + add, N(1), "400 invalid idempotency key has 256 bytes", []string{"Idempotency-Key", strings.Repeat("k", 256)}},
		{"POST /v1/tenants/Acme/" + add, N(1), `400 invalid tenant "Acme" must match`, nil},
		{"POST /v1/tenants/..%2Fnode/" + add, N(1), `400 invalid tenant "../node" must match`, nil},
		{"POST aggregates/cell/../add", N(1), "400 invalid", nil},
		{"POST aggregates/cell/%2E%2E/add", N(1), "400 invalid", nil},
		{"POST aggregates/cell/a%00/add", N(1), "400 invalid id must not contain control", nil},
		{"POST aggregates/cell/%ff/add", N(1), "400 invalid id must be UTF-8", nil},
		{"POST aggregates/cell/" + strings.Repeat("é", 129) + "/add", N(1), "400 invalid id has 258 bytes", nil},
		{"POST aggregates/cel/a/add", N(1), `404 not_found no command "cel/add"; there are: cell/add,`, nil},
		{"GET aggregates/cell/b", "", "404 not_found", nil},
		{"GET events?limit=1001", "", "400 invalid limit", nil},
		{"GET events?after=-1", "", "400 invalid after", nil},
		{"GET /v2", "", "404 not_found", nil},
		{"POST /v1/modules", "not WASM", "400 invalid the file is not a WebAssembly module", nil},
		{"POST /v1/modules", "\x00asm\x01\x00\x00\x00", "400 invalid the module defines no memory, so it cannot have a manifest", nil},
		{"POST /v1/modules", strings.Repeat("x", 1001), "413 too_large", nil},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		response := w.HTTP(method, path, c.body, c.headers...)
		var problem client.Problem
		require.NoError(t, json.Unmarshal([]byte(response.Body), &problem))
		require.Contains(t, fmt.Sprint(response.Status, " ", problem.Code, " ", problem.Detail), c.want)
		require.Equal(t, "application/problem+json", response.Header.Get("Content-Type"), "the type")
	}
	require.Len(t, w.Events(), 1)
	require.Equal(t, 200, w.HTTP("POST", add, "\uFEFF"+N(1)+"\r\n").Status, "a body with a byte order mark")
}

func line(n int64, more ...string) string {
	return fmt.Sprintf(`{"aggregate":"cell","id":"a","command":"add","payload":%s%s}`, N(n), strings.Join(more, ""))
}

func batch(w *World, lines io.Reader, resume client.Import) (outcomes []string, err error) {
	err = w.Client.Batch(w.TB.Context(), w.Tenant, lines, resume, func(o *client.LineOutcome) {
		outcomes = append(outcomes, fmt.Sprintf("%d:%d%s%s", o.Line, o.Status, string(o.Result), map[bool]string{true: " earlier"}[o.Skipped || o.Replayed]))
	})
	return outcomes, err
}

func TestEachLineOfABatchIsACommandOfItsOwnHoweverTheFileWasSaved(t *testing.T) {
	clean := strings.Join([]string{
		line(1, `,"key":"k"`), line(1, `,"key":"k"`), "", line(-5), "{", line(1, `,"kye":"k"`), `{"aggregate":"cell","command":"add"}`,
		line(1, strings.Repeat(" ", 2000)), line(2, `,"key":"k"`), line(2),
	}, "\n") + "\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	w := New(t, Limits(func(l *app.Limits) { l.BodyBytes = 1000 }))
	for i, saved := range []string{clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSpace(clean), clean + "\n \n", utf16} {
		outcomes, err := batch(w.In(fmt.Sprint("t", i)), strings.NewReader(saved), client.Import{})
		require.NoError(t, err)
		require.Equal(t, "1:2001, 2:2001 earlier, 4:409, 5:400, 6:400, 7:400, 8:413, 9:422, 10:2003", strings.Join(outcomes, ", "), "the outcomes")
	}
}

func TestABatchWhoseRepliesAreMadeInPartsRunsEachLineOnce(t *testing.T) {
	w := New(t, Limits(func(l *app.Limits) { l.BodyBytes = 300 }))
	text := strings.Repeat(line(1)+"\n{\n"+line(-1000)+"\n", 300)
	var want []string
	for i := range 300 {
		want = append(want, fmt.Sprint(3*i+1, ":200", i+1), fmt.Sprint(3*i+2, ":400"), fmt.Sprint(3*i+3, ":409"))
	}
	for tenant, file := range map[string]client.Import{"batch": {}, "import": {Content: "hash", File: "f.jsonl"}} {
		outcomes, err := batch(w.In(tenant), strings.NewReader(text), file)
		require.NoError(t, err)
		require.Equal(t, want, outcomes, "the outcomes")
	}
}

func TestABatchIsAnsweredWhileItIsStillBeingSent(t *testing.T) {
	w := New(t)
	server := httptest.NewServer(w)
	defer server.Close()
	reader, writer := io.Pipe()
	go fmt.Fprintln(writer, line(1))
	var totals []string
	require.NoError(t, client.New(server.URL, w.Client.Token).Batch(t.Context(), w.Tenant, bufio.NewReader(reader), client.Import{}, func(o *client.LineOutcome) {
		if totals = append(totals, string(o.Result)); len(totals) < 3 {
			fmt.Fprintln(writer, line(1))
		} else {
			_ = writer.Close()
		}
	}))
	require.Equal(t, []string{"1", "2", "3"}, totals, "the totals")
}

func TestAnImportResumesWhereItsCommandsCommitted(t *testing.T) {
	const count = 3000
	w := New(t)
	text, resume := strings.Repeat(line(1)+"\n", count), client.Import{Content: "hash", File: "f.jsonl"}
	broken := io.MultiReader(strings.NewReader(text[:len(text)/3+5]), iotest.ErrReader(errors.New("cut")))
	outcomes, err := batch(w, broken, resume)
	require.NoError(t, err)
	require.Equal(t, []string{"1000:2001000", "0:400"}, outcomes[count/3-1:], "the last outcomes")

	var commits atomic.Int64
	w.BeforeCommit(func([]*store.Batch) error {
		if commits.Add(1) == 2 {
			return errors.New("I/O error")
		}
		return nil
	})
	outcomes, err = batch(w, strings.NewReader(text), resume)
	require.NoError(t, err)
	require.Contains(t, outcomes[len(outcomes)-1], ":503")
	_, err = batch(w, strings.NewReader(text), client.Import{Content: "edited", File: "f.jsonl"})
	Fails(t, err, app.Conflict, "has changed")

	w.Advance(1000 * 24 * time.Hour)
	for range 2 {
		_, err = batch(w, strings.NewReader(text), resume)
		require.NoError(t, err)
		w.Totals(map[string]int64{"a": count})
	}
}

func FuzzBatchLines(f *testing.F) {
	f.Add(line(1) + "\r\n\n" + line(2, `,"key":"k"`))
	f.Add("\xff\xfe{\x00\n\x00")
	w := NewWith(f, fixture.Module)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "misbehave") || strings.Contains(text, "steps") || strings.Contains(text, "fill") {
			return // natively, nothing would stop these
		}
		var last int64
		err := w.Client.Batch(t.Context(), w.Tenant, strings.NewReader(text), client.Import{}, func(o *client.LineOutcome) {
			assert.Greater(t, o.Line, last)
			assert.Less(t, o.Status, 500)
			last = o.Line
		})
		require.NoError(t, err)
	})
}

func TestListsArePaged(t *testing.T) {
	w := New(t)
	w.HTTP("POST", "batch", strings.Repeat(line(1)+"\n", 1100))
	require.Len(t, w.Events(), 1100)
	body := w.HTTP("GET", "events?after=7&limit=1", "").Body
	require.Contains(t, body, `{"events":[{"position":8,`)
	require.Contains(t, body, `"depth":0}],"era":0}`)
	require.Equal(t, `{"events":[],"era":0}`+"\n", w.HTTP("GET", "events?after=1100", "").Body, "the end")
	w.In("b").Add("a", 1)
	w.In("c").Add("a", 1)
	body = w.HTTP("GET", "/v1/tenants?after=acme&limit=1", "").Body
	require.Contains(t, body, `{"tenants":[{"name":"b",`)
	require.Contains(t, body, `true}]}`)
}
