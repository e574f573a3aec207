package main

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/actord/actord/internal/engine/node"
)

// eachLine reads a file from its start. It gives visit every line, without the space around it.
func eachLine(file *os.File, visit func(line []byte) error) error {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return fmt.Errorf("%s must be a file that can be read twice: %w", file.Name(), err)
	}
	lines := bufio.NewScanner(asText(file))
	lines.Buffer(make([]byte, 64<<10), maxPayloadFileBytes)
	for lines.Scan() {
		if err := visit(bytes.TrimSpace(lines.Bytes())); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("read %s: %w", file.Name(), err)
	}
	return nil
}

// describeImport hashes and counts the lines that are not blank. How the file was
// saved makes no difference, so a copy with other line ends has the same hash.
func describeImport(file *os.File) (*importFile, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	described := &importFile{}
	described.File, described.Modified = filepath.Base(file.Name()), info.ModTime().UnixNano()
	hash := sha256.New()
	err = eachLine(file, func(line []byte) error {
		if len(line) == 0 {
			return nil
		}
		hash.Write(line)
		hash.Write([]byte{'\n'})
		if described.count++; described.count > 1 {
			return nil
		}
		if described.Start = hex.EncodeToString(hash.Sum(nil)); line[0] == '[' {
			return fmt.Errorf("%s is a JSON array, and must have one object on each line; `jq -c '.[]'` converts it", file.Name())
		}
		return nil
	})
	described.Content = hex.EncodeToString(hash.Sum(nil))
	return described, err
}

// readLines fills in the lines, and returns the set of their fingerprints.
func (f *importFile) readLines(file *os.File) (map[fingerprint]bool, error) {
	set := make(map[fingerprint]bool, f.count)
	return set, eachLine(file, func(text []byte) error {
		if len(text) == 0 {
			return nil
		}
		var line importLine
		if message, key, err := node.ParseLine("", text); err == nil {
			line = importLine{node.Fingerprint(message, key), key != nil}
			set[line.fingerprint] = true
		}
		f.lines = append(f.lines, line)
		return nil
	})
}

// send writes the file with blank lines for those that are left out, so that the others keep their numbers.
func (p *importPlan) send(file *os.File, to io.Writer) error {
	out, leaveOut := bufio.NewWriterSize(to, 64<<10), p.leaveOut
	err := eachLine(file, func(line []byte) error {
		if len(line) > 0 && len(leaveOut) > 0 {
			if leaveOut[0] {
				line = nil
			}
			leaveOut = leaveOut[1:]
		}
		_, _ = out.Write(line) // the error sticks
		return out.WriteByte('\n')
	})
	if err != nil {
		return err
	}
	return out.Flush()
}
