package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/actord/actord/client"
)

// The lines alone do not tell a file that was edited after its import from a new
// one with similar commands. So a file that shares a line with an earlier import
// is refused until a flag says which it is, unless it is the very same file.

// onlyNewSuffix ends the id of an import that left out the lines of earlier ones.
const onlyNewSuffix = "-new"

// fingerprint identifies what a line means.
type fingerprint = [8]byte

// importLine is a line that is not blank.
type importLine struct {
	// fingerprint is zero for a line that is no command.
	fingerprint fingerprint
	keyed       bool
}

// importFile is a file that is to be imported.
type importFile struct {
	// Import has the hash of the lines as its Content.
	client.Import
	count int64
	// lines is only needed if the tenant has had imports.
	lines []importLine
}

// importPlan says how a file is sent.
type importPlan struct {
	client.Import
	// leaveOut, if set, says of each line whether it is left out.
	leaveOut []bool
}

// importHistory is what a tenant's imports have to do with one file.
type importHistory struct {
	// steps have only the fingerprints that the file has too.
	steps []client.Imported
	// began holds the first step of each import.
	began map[string]client.Imported
	last  int64
}

func (h *importHistory) add(step client.Imported, wanted map[fingerprint]bool) {
	if h.last = step.Number; step.File != "" {
		h.began[step.Import] = step
	}
	var kept []byte
	for each := range slices.Chunk(step.Fingerprints, len(fingerprint{})) {
		if len(each) == len(fingerprint{}) && wanted[fingerprint(each)] {
			kept = append(kept, each...)
		}
	}
	if step.Fingerprints = kept; kept != nil {
		h.steps = append(h.steps, step)
	}
}

// overlap is the lines of a file that earlier imports have applied.
type overlap struct {
	applied []bool
	// count includes the lines that have a key, and unkeyed does not.
	count, unkeyed int64
	// file names the last of those imports.
	file string
}

// overlap pairs each line that some steps applied with one of lines, other than those that except marks.
func (h *importHistory) overlap(lines []importLine, except []bool, counts func(client.Imported) bool) overlap {
	left, files := map[fingerprint]int{}, map[fingerprint]string{}
	for _, step := range h.steps {
		if !counts(step) {
			continue
		}
		for each := range slices.Chunk(step.Fingerprints, len(fingerprint{})) {
			left[fingerprint(each)]++
			files[fingerprint(each)] = h.began[step.Import].File
		}
	}
	o := overlap{applied: make([]bool, len(lines))}
	for i, line := range lines {
		if left[line.fingerprint] == 0 || except != nil && except[i] {
			continue
		}
		left[line.fingerprint]--
		if o.applied[i], o.count = true, o.count+1; !line.keyed {
			o.unkeyed, o.file = o.unkeyed+1, files[line.fingerprint]
		}
	}
	return o
}

// find returns the latest import of the file's lines under its name, and whether any had either of the two.
func (h *importHistory) find(file *importFile) (previous client.Imported, knownLines, knownName bool) {
	for _, began := range h.began {
		sameLines, sameName := strings.HasPrefix(began.Import, file.Content), began.File == file.File
		knownLines, knownName = knownLines || sameLines, knownName || sameName
		if sameLines && sameName && began.Number > previous.Number {
			previous = began
		}
	}
	return previous, knownLines, knownName
}

// plan decides how to import a file, or says why the user has to.
func (h *importHistory) plan(file *importFile, again, onlyNew bool) (importPlan, error) {
	plan := importPlan{Import: file.Import}
	previous, knownLines, knownName := h.find(file)
	plan.Compared = plan.Compared || knownName
	// The server itself resumes an import of these lines that has no first step, as those of format 1 have not.
	all := h.overlap(file.lines, nil, func(step client.Imported) bool { return knownLines || step.Import != file.Content })
	own := h.overlap(file.lines, nil, func(step client.Imported) bool { return step.Import == previous.Import })
	leftOut := strings.HasSuffix(previous.Import, onlyNewSuffix)
	untouched := previous.Number != 0 && previous.Modified == file.Modified
	unfinished := previous.Number != 0 && (leftOut && all.count < file.count || !leftOut && own.count < file.count)
	fresh := fmt.Sprint(file.Content, "-", h.last)

	switch rerun := untouched || unfinished; {
	case again && untouched && unfinished && !leftOut, !again && !onlyNew && rerun && !leftOut:
		since := h.overlap(file.lines, own.applied, func(step client.Imported) bool {
			return step.Number > previous.Number && step.Import != previous.Import
		})
		if plan.Content = previous.Import; since.unkeyed > 0 && !again {
			return plan, since.refusal(file)
		}
	case again:
		plan.Content, plan.Compared = fresh, true
	case all.unkeyed > 0 && !onlyNew && !rerun:
		return plan, all.refusal(file)
	case all.count > 0:
		plan.Content, plan.leaveOut = fresh+onlyNewSuffix, all.applied
	case knownLines:
		plan.Content = fresh
	}
	return plan, nil
}

func (o *overlap) refusal(file *importFile) error {
	return fmt.Errorf("nothing was imported: %d of the %d lines of %s are the same as lines that an earlier import applied (%s)\n"+
		"  if they are the same commands, pass --only-new to leave them out\n"+
		"  if they are new commands that look the same, pass --again to apply every line",
		o.count, file.count, file.File, printable(cmp.Or(o.file, "unnamed"), false))
}
