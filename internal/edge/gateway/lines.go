package gateway

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/shard"
)

// lineReader turns the lines of a batch into calls.
type lineReader struct {
	input  *bufio.Reader
	tenant string
	cause  app.Cause
	limit  int
	// importing has calls given their fingerprints.
	importing bool
	// number counts all lines, and calls those that are not blank.
	number, calls int64
	buf           []byte
}

// line is a call with its place in the batch.
type line struct {
	*shard.Call
	number int64
}

func newLineReader(body io.Reader, tenant string, cause app.Cause, limit int) *lineReader {
	text := transform.NewReader(body, unicode.BOMOverride(transform.Nop))
	return &lineReader{input: bufio.NewReader(text), tenant: tenant, cause: cause, limit: limit}
}

// next returns the next line that is not blank. A bad line is a call that is
// refused; an error means that the body has ended, or broken off.
func (l *lineReader) next(deployed func() *catalog.Catalog) (line, error) {
	for {
		err := l.read()
		// A line that broke off could still look whole, with another meaning.
		if err != nil && (!errors.Is(err, io.EOF) || len(l.buf) == 0) {
			return line{}, err
		}
		l.number++
		var call *shard.Call
		if text := bytes.TrimSpace(l.buf); len(l.buf) > l.limit+len("\r\n") || len(text) > l.limit {
			call = refusedCall(tooLarge("line", l.limit))
		} else if len(text) > 0 {
			call = l.parse(deployed(), text)
		} else {
			continue
		}
		l.calls++
		call.Line = l.calls
		return line{call, l.number}, nil
	}
}

// read passes one line, and keeps little more of it than the limit.
func (l *lineReader) read() error {
	l.buf = l.buf[:0]
	for {
		part, err := l.input.ReadSlice('\n')
		if len(l.buf) <= l.limit+len("\r\n") {
			l.buf = append(l.buf, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

func refusedCall(err error) *shard.Call { return &shard.Call{Refused: err} }

func (l *lineReader) parse(deployed *catalog.Catalog, text []byte) *shard.Call {
	message, key, err := node.ParseLine(l.tenant, text)
	if err != nil {
		return refusedCall(err)
	}
	call := node.LineCall(deployed, message, l.cause, key)
	if call.Refused != nil {
		return refusedCall(call.Refused)
	}
	if l.importing {
		call.Fingerprint = node.Fingerprint(message, key)
	}
	return call
}
