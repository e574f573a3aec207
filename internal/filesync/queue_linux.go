package filesync

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// queueSize bounds the syncs in the kernel's queue. It counts against fs.aio-max-nr.
const queueSize = 256

// queue is Linux's asynchronous I/O, which containers allow where they forbid
// io_uring. If the kernel refuses to make one, the queue takes nothing.
type queue struct {
	context     uintptr
	completions []completion
}

// controlBlock is struct iocb.
type controlBlock struct {
	tag, _    uint64
	operation uint16
	_         int16
	fd        uint32
	_         [5]uint64
}

func dataSync(fd int, tag uint64) *controlBlock {
	const fdatasync = 3
	return &controlBlock{tag: tag, operation: fdatasync, fd: uint32(fd)}
}

// completion is struct io_event.
type completion struct {
	tag, _    uint64
	result, _ int64
}

func (c completion) err() error {
	if c.result < 0 {
		return unix.Errno(-c.result)
	}
	return nil
}

func openQueue() queue {
	q := queue{completions: make([]completion, queueSize)}
	_, _, _ = unix.Syscall(unix.SYS_IO_SETUP, queueSize, uintptr(unsafe.Pointer(&q.context)), 0)
	return q
}

// submit returns how many of the first blocks the kernel took.
func (q queue) submit(blocks []*controlBlock) int {
	if len(blocks) == 0 {
		return 0
	}
	taken, _, errno := unix.Syscall(unix.SYS_IO_SUBMIT, q.context, uintptr(len(blocks)), uintptr(unsafe.Pointer(&blocks[0])))
	if errno != 0 {
		return 0
	}
	return int(taken)
}

// await waits for count completions, but no longer than limit. They are valid until its next call.
func (q queue) await(count int, limit time.Duration) []completion {
	if count == 0 {
		return nil
	}
	timeout := unix.NsecToTimespec(int64(limit))
	got, _, errno := unix.Syscall6(unix.SYS_IO_GETEVENTS, q.context, uintptr(min(count, queueSize)), queueSize,
		uintptr(unsafe.Pointer(&q.completions[0])), uintptr(unsafe.Pointer(&timeout)), 0)
	if errno != 0 {
		return nil // a signal came
	}
	return q.completions[:got]
}

func syncNow(fd int) error {
	for {
		if err := unix.Fdatasync(fd); err != unix.EINTR {
			return err
		}
	}
}
