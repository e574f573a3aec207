package gateway

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
)

var statuses = map[app.Code]int{
	app.Invalid:         http.StatusBadRequest,
	app.Unauthorized:    http.StatusUnauthorized,
	app.Forbidden:       http.StatusForbidden,
	app.NotFound:        http.StatusNotFound,
	app.Rejected:        http.StatusConflict,
	app.Conflict:        http.StatusConflict,
	app.VersionMismatch: http.StatusPreconditionFailed,
	app.TooLarge:        http.StatusRequestEntityTooLarge,
	app.KeyReused:       http.StatusUnprocessableEntity,
	app.Gone:            http.StatusGone,
	app.RateLimited:     http.StatusTooManyRequests,
	app.HandlerFailed:   http.StatusInternalServerError,
	app.Unavailable:     http.StatusServiceUnavailable,
	app.Timeout:         http.StatusGatewayTimeout,
	app.StorageFull:     http.StatusInsufficientStorage,
}

func problemOf(err error) *client.Problem {
	failure := app.AsError(err, app.Unavailable)
	if failure.Code == app.Moved {
		failure.Code = app.Unavailable
	} else if statuses[failure.Code] == 0 {
		failure.Code = app.HandlerFailed // a guest made the code up
	}
	status := statuses[failure.Code]
	return &client.Problem{
		Title: http.StatusText(status), Status: status, Code: failure.Code, Detail: failure.Message,
		Rejection: failure.Rejection, Data: failure.Data, FirstReply: failure.FirstReply,
	}
}

// marshal tolerates bad UTF-8, since errors quote what clients sent.
func marshal[T any](value T) ([]byte, error) {
	return json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
}

// Header values are shared, to spare each reply their allocation.
var (
	jsonType    = []string{"application/json"}
	problemType = []string{"application/problem+json"}
)

func writeProblem(w http.ResponseWriter, err error) {
	problem := problemOf(err)
	body, _ := marshal(problem)
	switch problem.Code {
	case app.Unauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case app.Unavailable, app.StorageFull, app.RateLimited:
		w.Header().Set("Retry-After", "1")
	default:
	}
	write(w, problem.Status, problemType, body)
}

func writeBody(w http.ResponseWriter, status int, body []byte) { write(w, status, jsonType, body) }

var newline = []byte("\n")

func write(w http.ResponseWriter, status int, contentType []string, body []byte) {
	w.Header()["Content-Type"] = contentType
	w.WriteHeader(status)
	_, _ = w.Write(body)
	_, _ = w.Write(newline)
}

// respond writes value unless there is an error.
func respond[T any](r *request, value T, err error) error {
	if err != nil {
		return err
	}
	body, err := marshal(value)
	if err != nil {
		return app.Errorf(app.HandlerFailed, "the answer is not JSON: %.200v", err)
	}
	if r.Method == http.MethodGet {
		return r.writeRead(body)
	}
	writeBody(r.w, http.StatusOK, body)
	return nil
}

// smallReplyBytes is about what the system takes at once, whether or not the client reads.
const smallReplyBytes = 64 << 10

// writeRead answers a request that changed nothing. A client that does not read
// keeps the body in memory for minutes, so a large one takes a share of the buffers.
func (r *request) writeRead(body []byte) error {
	if len(body) > smallReplyBytes {
		if err := r.gateway.buffer(r, int64(len(body))); err != nil {
			return err
		}
	}
	writeBody(r.w, http.StatusOK, body)
	return nil
}

// respondList writes items under name. An empty page means the end of a list.
func respondList[T any](r *request, name string, items []T, err error) error {
	return respond(r, map[string][]T{name: items}, err)
}
