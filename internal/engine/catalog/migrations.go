package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Migration is a script that changes a module's tables.
type Migration struct {
	Steps []Step
	// Digest is the same for scripts that differ only in comments and white space.
	Digest string
}

// Step is one statement of a migration.
type Step struct {
	SQL string
	// Line is where it begins in its script, counted from 1.
	Line int
	// Defines says that it changes the schema, and not rows.
	Defines bool
}

// downMarker is how the files of goose, sql-migrate and dbmate begin their second half.
var downMarker = regexp.MustCompile(`(?im)^[ \t]*--[ \t]*(\+goose[ \t]+|\+migrate[ \t]+|migrate:)down\b`)

func parseMigration(script string) (m Migration, _ error) {
	script = strings.ReplaceAll(strings.TrimPrefix(script, byteOrderMark), "\r\n", "\n")
	if strings.Contains(script, "\x00") {
		return m, errors.New("it has a NUL character; save it as UTF-8")
	}
	if marker := downMarker.FindString(script); marker != "" {
		return m, fmt.Errorf("what follows %q would run too, and undo the migration; remove that part", strings.TrimSpace(marker))
	}
	line, counted := 1, 0
	for _, tokens := range splitStatements(script) {
		first, last := tokens[0], tokens[len(tokens)-1]
		line, counted = line+strings.Count(script[counted:first.at], "\n"), first.at
		step := Step{script[first.at : last.at+len(last.text)], line, first.is("create", "alter", "drop")}
		switch {
		case !step.Defines && !first.is(rowVerbs...):
			return m, fmt.Errorf("line %d: a statement cannot begin with %.40q; a migration is one transaction already, "+
				"with foreign keys checked at its end, and has only CREATE, ALTER, DROP, INSERT, UPDATE and DELETE", line, first.text)
		case slices.ContainsFunc(tokens, func(t token) bool { return strings.ContainsAny(t.text[:1], ":?@$#") }):
			return m, fmt.Errorf("line %d: a migration takes no parameters", line)
		}
		m.Steps = append(m.Steps, step)
	}
	if m.Digest = DigestSQL(script); len(m.Steps) == 0 {
		return m, errors.New("it has no statement")
	}
	return m, nil
}

// DigestSQL is the same for scripts that differ only in comments and white space.
func DigestSQL(script string) string {
	sum := sha256.New()
	for _, tokens := range splitStatements(script) {
		for _, t := range tokens {
			fmt.Fprintf(sum, "%d %s", len(t.text), t.text)
		}
		fmt.Fprint(sum, ";")
	}
	return hex.EncodeToString(sum.Sum(nil)[:12])
}

// History is what tenants' files may have from all deploys of one module, also
// from those that were rolled back or removed. It is stored with the app.
type History struct {
	Migrations []Deployed `json:"migrations"`
	// Names are those of the tables, views, indexes and triggers that the migrations define, in lower case.
	Names []string `json:"names"`
}

// Deployed is a migration that tenants may have had, by the digests of its script and of the schema that it leads to.
type Deployed struct {
	Script string `json:"script"`
	Schema string `json:"schema"`
}

// Histories returns them by the names of their modules.
func (c *Catalog) Histories() map[string]History { return c.histories }

// SetHistories is for a catalog that is not in use yet.
func (c *Catalog) SetHistories(histories map[string]History) {
	c.histories = histories
	for _, t := range c.Tables {
		names := map[string]bool{}
		for _, name := range histories[t.String()].Names {
			names[name] = true
		}
		t.Scope = NewScope(func(name string) bool { return names[name] })
	}
}

const addMigration = "tenants that have had it do not run it again, so add a migration instead"

// lostMigrations covers the edits that leave the schema as it was. No other can be deployed.
func (c *Catalog) lostMigrations(before *Catalog) (losses []Loss) {
	for _, t := range c.Tables {
		for i, old := range before.histories[t.String()].Migrations {
			if i < len(t.Migrations) && t.Migrations[i].Digest != old.Script {
				losses = append(losses, Loss{fmt.Sprintf("migration %d as it was deployed", i+1), addMigration, []*Module{t.Module}})
			}
		}
	}
	return losses
}
