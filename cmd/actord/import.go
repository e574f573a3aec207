package main

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/actord/actord/client"
)

type importCommand struct {
	Tenant string `arg:""`
	File   string `arg:"" help:"Lines of {\"aggregate\", \"id\", \"command\", \"payload\", \"key\"}."`
	remote
}

type importSummary struct {
	Applied int64 `json:"applied"`
	// Earlier counts the lines that an earlier run, or their key, had covered.
	Earlier int64 `json:"earlier"`
	Failed  int64 `json:"failed"`
}

func (c *importCommand) Run(t *terminal) error {
	file, err := os.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	text := bufio.NewReaderSize(asText(file), 1<<20)
	if head, _ := text.Peek(512); bytes.HasPrefix(bytes.TrimSpace(head), []byte("[")) {
		return fmt.Errorf("%s is a JSON array, and must have one object on each line; `jq -c '.[]'` converts it", c.File)
	}
	resume, lines, err := fingerprint(text)
	resume.File = filepath.Base(c.File)
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return fmt.Errorf("%s must be a file that can be read twice: %w", c.File, err)
	}

	bar := newProgressBar(t, lines, "importing")
	var summary importSummary
	var interruption error
	err = c.client().Batch(t.ctx, c.Tenant, io.NopCloser(file), resume, func(line *client.LineOutcome) {
		switch {
		case line.Code.Environmental() || line.Line == 0:
			interruption = &line.Problem
		case line.Code != "":
			summary.Failed++
			_ = bar.Clear()
			fmt.Fprintf(t.err, "%s: line %d: %s\n", c.File, line.Line, printable(line.Detail, false))
		case line.Skipped || line.Replayed:
			summary.Earlier++
		default:
			summary.Applied++
		}
		_ = bar.Add(1)
	})
	_ = bar.Exit()
	_ = bar.Clear()
	done := summary.Applied + summary.Earlier + summary.Failed
	if err != nil && done == 0 {
		return err
	}
	if done < lines {
		return fmt.Errorf("the import stopped after %d of %d commands; run it again to resume: %w", done, lines, cmp.Or(interruption, err, io.ErrUnexpectedEOF))
	}
	err = table[importSummary]{columns: []string{"applied", "earlier", "failed"}, row: func(s importSummary) []string {
		return []string{number(s.Applied), number(s.Earlier), number(s.Failed)}
	}}.show(t, &c.remote, summary, nil)
	if summary.Failed > 0 {
		return fmt.Errorf("%d of %d commands failed; put the mended lines, and no others, in a new file and import that", summary.Failed, lines)
	}
	return err
}

// fingerprint hashes and counts the lines that are not blank. How the file was
// saved makes no difference, so a copy with other line ends is the same import.
func fingerprint(reader *bufio.Reader) (resume client.Import, lines int64, err error) {
	hash := sha256.New()
	for blank := true; ; {
		part, err := reader.ReadSlice('\n')
		part = bytes.TrimSpace(part)
		hash.Write(part)
		if blank = blank && len(part) == 0; errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if !blank {
			hash.Write([]byte{'\n'})
			if lines, blank = lines+1, true; lines == 1 {
				resume.Start = hex.EncodeToString(hash.Sum(nil))
			}
		}
		if errors.Is(err, io.EOF) {
			resume.Content = hex.EncodeToString(hash.Sum(nil))
			return resume, lines, nil
		}
		if err != nil {
			return resume, 0, err
		}
	}
}

// newProgressBar shows only on a terminal.
func newProgressBar(t *terminal, total int64, description string) *progressbar.ProgressBar {
	file, isFile := t.err.(*os.File)
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(t.err), progressbar.OptionSetVisibility(isFile && term.IsTerminal(int(file.Fd()))),
		progressbar.OptionSetDescription(description), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionClearOnFinish())
}
