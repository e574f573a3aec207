package gateway

import (
	"io"
	"net/http"
	"time"
)

// stallTime is how long a stream waits for its client to send or to read.
const stallTime = time.Minute

// patientWriter gives the client stallTime for each part of a long answer.
type patientWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

func (w patientWriter) Write(part []byte) (int, error) {
	_ = w.control.SetWriteDeadline(time.Now().Add(stallTime))
	return w.ResponseWriter.Write(part)
}

func (w patientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// patientReader gives it stallTime for each part of a long body.
type patientReader struct {
	body    io.Reader
	control *http.ResponseController
}

func (r patientReader) Read(into []byte) (int, error) {
	_ = r.control.SetReadDeadline(time.Now().Add(stallTime))
	return r.body.Read(into)
}
