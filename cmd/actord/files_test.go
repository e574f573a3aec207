package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/actord/actord/internal/testkit/enginetest"
)

func TestImportsAndPayloadsReadTheSameHoweverTheyWereSaved(t *testing.T) {
	d := serving(t, "internal/testkit/fixture/guest")
	note := func(text string) string {
		return fmt.Sprintf(`{"aggregate":"cell","id":"a","command":"note","payload":{"text":%q}}`+"\n", text)
	}
	// UTF-16 needs a pair for the first of these, and has a newline's byte in the second.
	const text = "café 🎉 Ċ"
	lines := note(text) + note("last")
	for form, saved := range Saved(lines) {
		require.Contains(t, d.cli("import", form, writeFile(t, "in.jsonl", saved), "--json"), `"applied":2`)
		require.Contains(t, d.cli("import", form, writeFile(t, "in.jsonl", lines), "--only-new", "--json"), `"earlier":2`)
		d.cli("run", form, "cell/b", "note", "@"+writeFile(t, "payload.json", Saved("{\n\"text\": \"" + text + "\"\n}\n")[form]))
		for _, cell := range []string{"a", "b"} {
			state, err := d.State(t.Context(), form, "cell", cell)
			require.NoError(t, err)
			require.Contains(t, string(state.State), `"`+text+`":0`)
		}
	}

	refused := func(form string, args ...string) {
		t.Helper()
		output, exitCode := d.try(args...)
		assert.NotZero(t, exitCode, "%s of %s", args[0], form)
		assert.Contains(t, output, "UTF-8", "%s of %s", args[0], form)
	}
	for form, saved := range Missaved(note("café")) {
		refused(form, "import", "missaved", writeFile(t, form+".jsonl", saved))
		refused(form, "run", "missaved", "cell/a", "note", "@"+writeFile(t, "payload.json", Missaved(`{"text":"café"}` + "\n")[form]))
	}
	// This is what >> in PowerShell makes of a UTF-8 file.
	refused("a mixture", "import", "mixed", writeFile(t, "in.jsonl", note("first")+Saved(note("second"))["utf16"][2:]))
	d.fails("no ", "state", "missaved", "cell/a")
	d.fails("no such file", "run", "t", "cell/a", "note", "@"+t.TempDir()+"/absent.json")
	d.fails("is a directory", "run", "t", "cell/a", "note", "@"+t.TempDir())
}
