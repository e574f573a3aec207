package app

import (
	"errors"
	"fmt"
	"time"
)

// Code is the stable name of a kind of failure.
type Code string

// The codes, as they appear in HTTP problem documents and in the ABI.
const (
	Invalid         Code = "invalid"
	Unauthorized    Code = "unauthorized"
	Forbidden       Code = "forbidden"
	NotFound        Code = "not_found"
	Rejected        Code = "rejected"
	Conflict        Code = "conflict"
	VersionMismatch Code = "version_mismatch"
	TooLarge        Code = "too_large"
	Gone            Code = "gone"
	KeyReused       Code = "key_reused"
	RateLimited     Code = "rate_limited"
	HandlerFailed   Code = "handler_failed"
	Unavailable     Code = "unavailable"
	Timeout         Code = "timeout"
	StorageFull     Code = "storage_full"
	// Moved means that the tenant is not, or no longer, this node's. A client sees it as Unavailable.
	Moved Code = "moved"
)

// The rejections with which a statement answers when it breaks a constraint of its table.
const (
	UniqueViolation     = "UniqueViolation"
	CheckViolation      = "CheckViolation"
	NotNullViolation    = "NotNullViolation"
	ForeignKeyViolation = "ForeignKeyViolation"
	ConstraintViolation = "ConstraintViolation"
)

// Unnamed is the name of a rejection that was given none, since an empty one reads as no rejection.
const Unnamed = "Rejected"

// Error is a failure that can cross the ABI and the HTTP API.
type Error struct {
	Code    Code
	Message string
	// Rejection names the handler's reason when Code is Rejected.
	Rejection string
	// Data is JSON that comes with a rejection, or empty.
	Data []byte
	// Terminal means that running the handler again cannot help.
	Terminal bool
	// RetryAfter, if set, is how long the work is to wait before it runs again.
	RetryAfter time.Duration
	// Stack is the guest's stack. It goes to logs and dead letters only.
	Stack string
	// FirstReply is the remembered reply when Code is KeyReused.
	FirstReply []byte
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// AsError gives err's code and details with its whole message. An error that
// has no code gets the fallback.
func AsError(err error, fallback Code) *Error {
	found := Error{Code: fallback}
	if coded, ok := errors.AsType[*Error](err); ok {
		found = *coded
	}
	found.Message = err.Error()
	return &found
}

// CodeOf returns err's code, or "" if it has none.
func CodeOf(err error) Code {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	return ""
}

// Known reports whether the code is one of those above.
func (c Code) Known() bool {
	switch c {
	case Unauthorized, Conflict, VersionMismatch, Gone, RateLimited, HandlerFailed, Timeout:
		return true
	default:
		return c.Refusal() || c.Environmental()
	}
}

// Environmental reports whether the code blames the node (overload, storage,
// a shutdown) and so says nothing about the request or its handler.
func (c Code) Environmental() bool { return c == Unavailable || c == StorageFull || c == Moved }

// Refusal reports whether the code is a considered "no", which the same
// request would get again.
func (c Code) Refusal() bool {
	switch c {
	case Invalid, Forbidden, NotFound, Rejected, TooLarge, KeyReused:
		return true
	default:
		return false
	}
}
