// Package cmem reaches the memory and the functions of SQLite, which is C translated to Go.
package cmem

import (
	"unsafe"

	"modernc.org/libc"
)

// At views C memory as a T.
func At[T any](address uintptr) *T {
	return (*T)(unsafe.Pointer(unsafe.SliceData(libc.GoBytes(address, int(unsafe.Sizeof(*new(T)))))))
}

// New copies value into C memory.
func New[T any](tls *libc.TLS, value T) uintptr {
	address := libc.Xmalloc(tls, libc.Tsize_t(unsafe.Sizeof(value)))
	*At[T](address) = value
	return address
}

// Pointer is the translated C's pointer to f, which must not be a closure.
func Pointer[F any](f F) uintptr { return *(*uintptr)(unsafe.Pointer(&f)) }

// Function undoes Pointer.
func Function[F any](pointer uintptr) F { return *(*F)(unsafe.Pointer(&pointer)) }
