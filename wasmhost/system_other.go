//go:build !linux

package wasmhost

import "os"

func anonymousFile() (*os.File, error) {
	file, err := os.CreateTemp("", "actord-image-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

func avoidHugePages([]byte) {}
