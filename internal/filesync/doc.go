// Package filesync syncs many files at once, on Linux.
//
// Each caller returns only when its own file's fdatasync has ended, and gets
// that call's error. A lone sync runs on its caller's thread, with no delay.
// Those that come meanwhile go to the kernel in waves, in which they share the
// disk's interrupts and flushes and block no thread. A sync that the kernel
// does not take in a wave runs on its caller's thread too.
package filesync
