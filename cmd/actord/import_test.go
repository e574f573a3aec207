package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/testkit/released"
)

func deposits(amounts ...int) string {
	var lines strings.Builder
	for _, amount := range amounts {
		fmt.Fprintf(&lines, `{"aggregate":"wallet","id":"a","command":"deposit","payload":{"amount":%d}}`+"\n", amount)
	}
	return lines.String()
}

func (d *daemon) requireBalance(tenant string, want int64) {
	d.t.Helper()
	got, err := d.balanceOf(tenant, "a")
	require.NoError(d.t, err)
	require.Equal(d.t, want, got, tenant)
}

func TestAFileThatSharesLinesWithAnEarlierImportNeedsAFlagForItsMeaning(t *testing.T) {
	t.Parallel()
	d := serving(t, "examples/bank")
	first := deposits(1, 10, 10, 100)
	for tenant, next := range map[string]struct {
		name, text   string
		onlyNew, all int64
	}{
		"on-top":     {"b.jsonl", deposits(1000) + first, 1000, 1121},
		"renamed":    {"b (1).jsonl", first + deposits(1000), 1000, 1121},
		"one-more":   {"c.jsonl", deposits(1, 10, 10, 10, 100), 10, 131},
		"shuffled":   {"c.jsonl", deposits(100, 1000, 10, 1), 1000, 1111},
		"overlapped": {"c.jsonl", deposits(100, 1000, 2000), 3000, 3100},
		"rewritten":  {"c.jsonl", `{"payload": { "amount": 100 }, "command": "deposit", "id": "a", "aggregate": "wallet"}`, 0, 100},
		"next-month": {"february.jsonl", first, 0, 121},
		"same-name":  {"b.jsonl", first, 0, 121},
	} {
		for flag, added := range map[string]int64{"--only-new": next.onlyNew, "--again": next.all} {
			tenant := tenant + flag
			d.cli("import", tenant, writeFile(t, "b.jsonl", first))
			file := writeFile(t, next.name, next.text)
			require.NoError(t, os.Chtimes(file, time.Time{}, time.Now().Add(time.Hour)))
			output, exitCode := d.try("import", tenant, file)
			require.Equal(t, 1, exitCode, tenant)
			require.Contains(t, output, "an earlier import applied (b.jsonl)")
			require.Contains(t, output, flag)
			d.requireBalance(tenant, 121)
			d.cli("import", tenant, file, flag)
			d.cli("import", tenant, file) // the same file again changes nothing
			d.requireBalance(tenant, 121+added)
		}
	}
}

func TestLinesWithKeysAndUnrelatedFilesNeedNoFlag(t *testing.T) {
	t.Parallel()
	d := serving(t, "examples/bank")
	keyed := func(key string) string { return strings.Replace(deposits(1), "{", `{"key":"`+key+`",`, 1) }
	for _, text := range []string{keyed("a"), keyed("a") + keyed("b"), deposits(10), deposits(100)} {
		d.cli("import", "t", writeFile(t, "daily.jsonl", text))
	}
	d.requireBalance("t", 112)
}

func TestAnInterruptedImportResumesUnlessAnotherHasDoneItsRest(t *testing.T) {
	t.Parallel()
	d := serving(t, "examples/bank")
	path := writeFile(t, "in.jsonl", deposits(1, 10, 100))
	interrupt := func(tenant string) {
		file, err := os.Open(path)
		require.NoError(t, err)
		defer file.Close()
		described, err := describeImport(file)
		require.NoError(t, err)
		require.NoError(t, d.Batch(t.Context(), tenant, strings.NewReader(deposits(1)), described.Import, func(*client.LineOutcome) {}))
	}
	interrupt("resumed")
	d.cli("import", "resumed", writeFile(t, "other.jsonl", deposits(1000)))
	assert.Contains(t, d.cli("import", "resumed", writeFile(t, "in.jsonl", deposits(1, 10, 100)), "--json"), `"applied":2,"earlier":1`)
	d.requireBalance("resumed", 1111)

	interrupt("overtaken")
	d.cli("import", "overtaken", writeFile(t, "rest.jsonl", deposits(10)))
	d.fails("(rest.jsonl)", "import", "overtaken", path)
	d.cli("import", "overtaken", path, "--only-new")
	d.requireBalance("overtaken", 111)
}

func TestImportsOfFormat1AreStillRecognised(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the released version")
	}
	t.Parallel()
	d := startBinary(t, released.Binary(t), "serve")
	_, err := d.Deploy(t.Context(), released.Module(t, "examples/bank"), client.DeployOptions{})
	require.NoError(t, err)
	path := writeFile(t, "january.jsonl", deposits(1, 10))
	output, err := exec.CommandContext(t.Context(), d.binary, "import", "t", path, "--url", d.URL, "--token", d.Token).CombinedOutput()
	require.NoError(t, err, "%s", output)
	d.binary = binary
	d.crash()
	for range 2 {
		assert.Contains(t, d.cli("import", "t", path, "--json"), `"earlier":2`)
		d.fails("--again", "import", "t", writeFile(t, "february.jsonl", deposits(1, 10)))
		d.fails("has changed", "import", "t", writeFile(t, "january.jsonl", deposits(1, 10, 100)), "--only-new")
	}
	d.cli("import", "t", writeFile(t, "february.jsonl", deposits(1, 10)), "--again")
	d.requireBalance("t", 22)
}
