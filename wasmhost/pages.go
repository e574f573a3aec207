package wasmhost

import (
	"encoding/binary"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

var hostPageBytes = os.Getpagesize()

// The flags in an entry of Linux's pagemap.
const (
	pageShared  = 1 << 61
	pageSwapped = 1 << 62
	pagePresent = 1 << 63
)

// pageMap asks the kernel which pages of a private mapping have been written. Its
// zero value cannot tell, which makes a reset drop all pages.
type pageMap struct{ file *os.File }

// openPageMap trusts the file only once it has shown a write. Other systems
// lack it, and a sandbox may hide it or fill it with zeros.
func openPageMap(path string) pageMap {
	file, err := os.Open(path)
	if err != nil {
		return pageMap{}
	}
	if probe, err := unix.Mmap(-1, 0, 2*hostPageBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON); err == nil {
		defer func() { _ = unix.Munmap(probe) }()
		probe[hostPageBytes] = 1
		if written, _ := (pageMap{file}).written(probe, nil); slices.Contains(written, hostPageBytes) {
			return pageMap{file}
		}
	}
	_ = file.Close()
	return pageMap{}
}

// written appends the offset of each page of memory that no longer is a file's page or untouched.
func (p pageMap) written(memory []byte, offsets []int) (_ []int, known bool) {
	if p.file == nil {
		return offsets, false
	}
	const entryBytes = 8
	var buffer [1024 * entryBytes]byte
	first := int64(uintptr(unsafe.Pointer(unsafe.SliceData(memory)))) / int64(hostPageBytes)
	for page, pages := 0, len(memory)/hostPageBytes; page < pages; {
		entries := buffer[:min((pages-page)*entryBytes, len(buffer))]
		if _, err := p.file.ReadAt(entries, (first+int64(page))*entryBytes); err != nil {
			return offsets, false
		}
		for ; len(entries) > 0; entries, page = entries[entryBytes:], page+1 {
			if flags := binary.NativeEndian.Uint64(entries); flags&(pagePresent|pageSwapped) != 0 && flags&pageShared == 0 {
				offsets = append(offsets, page*hostPageBytes)
			}
		}
	}
	return offsets, true
}

func (p pageMap) close() {
	if p.file != nil {
		_ = p.file.Close()
	}
}
