package main

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

func TestANewcomersFirstMinutes(t *testing.T) {
	d := start(t, "dev", Path("examples/bank"))
	curl := regexp.MustCompile(`curl (\S+) -d '(.*)'`).FindStringSubmatch(d.greeting)
	request, err := http.NewRequestWithContext(t.Context(), "POST", curl[1], strings.NewReader(curl[2]))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	require.Contains(t, string(body), `"balance":100`)

	require.Contains(t, d.cli("run", "demo", "wallet/alice", "transfer", "@"+writeFile(t, "p.json", "\uFEFF{\"to\":\"bob\",\r\n\"amount\":30}\r\n")), "Sent")
	d.crash()
	d.awaitSettled("demo")
	require.Contains(t, d.cli("state", "demo", "wallet/bob"), `{"balance":30,"closed":false}`)
	output := d.cli("events", "demo")
	require.Contains(t, output, "wallet/alice")
	require.Contains(t, output, "Sent")
	require.Contains(t, output, "wallet/bob")
	var listed struct{ Events []client.Event }
	require.NoError(t, json.Unmarshal([]byte(d.cli("events", "demo", "--json", "--after", "1")), &listed))
	require.Len(t, listed.Events, 2, "events")
	require.Contains(t, d.cli("tenants", "list"), "demo")
	d.fails("InsufficientFunds", "run", "demo", "wallet/bob", "withdraw", `{"amount":31}`)
	d.fails("must not be empty", "run", "demo", "wallet/bob", "close", "--key", "")
	d.fails("another actord is using it", "serve", "--data", d.data, "--listen", "127.0.0.1:0")
	d.fails("only on loopback", "dev", Path("examples/bank"), "--data", t.TempDir(), "--listen", ":0")
}

func TestServeNeedsTokensAndKeepsItsDeploys(t *testing.T) {
	d := start(t, "serve")
	info, err := os.Stat(filepath.Join(d.data, "admin-token"))
	require.NoError(t, err)
	require.Equal(t, fs.FileMode(0o600), info.Mode().Perm(), "the token file's mode")
	file := filepath.Join(t.TempDir(), "bank.wasm")
	d.cli("build", Path("examples/bank"), "-o", file)
	d.fails("not a WebAssembly module", "deploy", writeFile(t, "x.wasm", "text"))
	d.fails("does not build", "build", Path("docs"), "-o", file)
	output := d.cli("deploy", file)
	require.Contains(t, output, "+ command wallet/deposit")
	require.Contains(t, output, "deployed bank as revision 1")
	require.Contains(t, d.cli("deploy", Path("examples/bank")), "unchanged")

	d.Token = strings.TrimSpace(d.cli("token", "--subject", "shop", "--tenant", "a", "--tenant", "b"))
	d.crash()
	d.cli("run", "b", "wallet/payer", "deposit", `{"amount":9}`)
	require.Contains(t, d.cli("call", "a", "collect", `{"tenant":"b","from":"payer","to":"shop","amount":4}`, "--key", "k"), `{"refunded":false}`)
	d.fails("does not name tenant c", "state", "c", "wallet/x")
	d.fails("admin token", "tenants", "list")
	d.Token = ""
	d.fails("ACTORD_TOKEN", "state", "a", "wallet/shop")
}

func TestAnImportReportsBadLinesAndAppliesTheRestOnce(t *testing.T) {
	d := serving(t, "examples/bank")
	line := func(command string, amount int) string {
		return fmt.Sprintf(`{"aggregate":"wallet","id":"a","command":%q,"payload":{"amount":%d}}`+"\n", command, amount)
	}
	text := line("deposit", 5) + "\noops\n" + line("withdraw", 9) + line("deposit", 2)
	output, exitCode := d.try("import", "t", writeFile(t, "in.jsonl", text))
	require.Equal(t, 1, exitCode, "the exit code")
	require.Contains(t, output, "line 3: malformed JSON")
	require.Contains(t, output, "line 4: rejected: InsufficientFunds")
	require.Contains(t, output, "2 of 4 commands failed")
	d.crash()
	d.fails("line 4: it failed in an earlier run", "import", "t", writeFile(t, "in.jsonl", "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n")))
	mended := writeFile(t, "in.jsonl", strings.Replace(text, "oops", line("deposit", 30), 1))
	d.fails("--only-new", "import", "t", mended)
	require.Contains(t, d.cli("import", "t", mended, "--only-new", "--json"), `"applied":2,"earlier":2`)
	d.fails("one object on each line", "import", "t", writeFile(t, "array.json", "[\n"+line("deposit", 1)+"]"))
	require.Contains(t, d.cli("state", "t", "wallet/a"), `"balance":28`)
}

func storefront(t *testing.T, args ...string) (*daemon, *Provider) {
	t.Helper()
	provider := &Provider{}
	outside := httptest.NewServer(provider)
	t.Cleanup(outside.Close)
	return serving(t, "examples/storefront", append(args, "--service", "payments="+outside.URL)...), provider
}

func TestAnOperatorFindsAndRepairsAFailedOrder(t *testing.T) {
	d, provider := storefront(t)
	provider.Answer("charges", 400)
	for _, order := range []string{"order/o1", "order/o2", "order/o3"} {
		d.cli("run", "shop", order, "place", `{"total":5}`)
	}
	d.awaitSettled("shop")
	output := d.cli("processes", "shop", "--status", "running")
	require.Contains(t, output, "checkout")
	require.Contains(t, output, "o1")
	require.Contains(t, output, "unpaid at")
	letters := regexp.MustCompile(`(?m)^(\S+) +open`).FindAllStringSubmatch(d.cli("letters", "list", "shop", "--handler", "charge"), -1)
	output = d.cli("letters", "show", "shop", letters[0][1])
	require.Contains(t, output, "the provider answered 400")
	require.Contains(t, output, `"total":5`)

	provider.Answer("charges", 200)
	d.cli("letters", "retry", "shop", letters[0][1])
	d.fails("already retried", "letters", "discard", "shop", letters[0][1])
	d.cli("letters", "discard", "shop", letters[1][1])
	d.fails("either a letter's id", "letters", "retry", "shop")
	require.Contains(t, d.cli("letters", "retry", "shop", "--all", "--json"), `{"retried":1}`)
	d.awaitSettled("shop")
	require.Equal(t, 2, strings.Count(d.cli("events", "shop"), "  Paid  "), "paid orders")

	timer := strings.Fields(d.cli("run", "shop", "order/o9", "cancel", "--cron", "0 0 1 1 *"))[2]
	output = d.cli("timers", "shop")
	require.Contains(t, output, timer)
	require.Contains(t, output, "order/o9")
	d.cli("timers", "cancel", "shop", timer)
	require.Contains(t, d.cli("tenants", "show", "shop", "--json"), `"timers":0,"letters":0`)
}

func TestSIGTERMDrains(t *testing.T) {
	d, provider := storefront(t)
	hang := provider.Hang("charges")
	d.cli("run", "shop", "order/o1", "place", `{"total":5}`)
	hang.Await(t, 1)
	stopped := make(chan error)
	go func() { stopped <- d.stop(syscall.SIGTERM) }()
	d.Patience = 0
	require.Eventually(t, func() bool {
		_, err := d.Status(t.Context(), "shop")
		return err != nil
	}, Patience, Tick, "it stops listening")
	hang.Release()
	require.NoError(t, <-stopped)
	d.start()
	require.Contains(t, d.cli("state", "shop", "order/o1"), "paid")
	require.Len(t, provider.Visits("charges"), 1, "charges")
}
