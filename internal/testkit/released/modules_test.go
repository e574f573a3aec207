package released_test

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/testkit/released"
	"github.com/actord/actord/internal/testkit/rig"
)

func TestModulesOfTheReleaseDeployAndRunOnTodaysHost(t *testing.T) {
	t.Parallel()
	bank, ledger := released.Module(t, bankModule), released.Module(t, ledgerModule)
	d := &daemon{t: t, binary: today(t), data: t.TempDir()}
	d.start()
	d.deploy(bank)
	d.deploy(ledger)

	assert.Equal(t, "100", d.do(command("acme", "wallet/alice/deposit", `{"amount":100}`)).field(t, "/result/balance"))
	assert.Equal(t, "InsufficientFunds", d.try(t, command("acme", "wallet/alice/withdraw", `{"amount":101}`)).field(t, "/rejection"))
	assert.Equal(t, http.StatusBadRequest, d.try(t, command("acme", "wallet/alice/deposit", `{"amount":-1}`)).Status, "the guest's own check")

	// The policy dispatches, sends, and falls back to a refund.
	d.do(command("globex", "wallet/closed/close", "{}"))
	for _, to := range []string{`"bob"`, `"carol","tenant":"globex"`, `"closed","tenant":"globex"`} {
		d.do(command("acme", "wallet/alice/transfer", `{"amount":20,"to":`+to+`}`))
	}
	d.await(get("acme", "/aggregates/wallet/bob"), "/state/balance", "20")
	d.await(get("globex", "/aggregates/wallet/carol"), "/state/balance", "20")
	d.await(get("acme", "/aggregates/wallet/alice"), "/state/balance", "60")

	assert.Equal(t, "80", d.do(get("acme", "/queries/total")).field(t, "/result/total"))

	d.kill()
	d.start()
	assert.Equal(t, "40", d.do(command("acme", "wallet/alice/withdraw", `{"amount":20}`)).field(t, "/result/balance"))
}

func TestAnUnchangedAppDeploysUnforcedWithTodaysSDKAndReadsWhatItStored(t *testing.T) {
	t.Parallel()
	dir, err := filepath.Abs("testdata/values")
	require.NoError(t, err)
	old := released.Module(t, dir)
	d := &daemon{t: t, binary: today(t), data: t.TempDir()}
	d.start()
	d.deploy(old)
	const others = `"raw":[null],"big":123456789012345678901,"address":"192.0.2.1","share":0.1,"point":[1,2],"by_id":{"7":"x"},"tree":{"kids":[{"kids":[]}]}}`
	store := command("acme", "box/a/store", `{"audit":{"by":"ann"},"levels":"AQI=","number":"1.5",`+others).keyed("first")
	d.do(store)

	d.do(request{path: "/v1/modules", body: string(rig.File(t, dir))})
	assert.True(t, d.do(store).Replayed)
	d.do(command("acme", "box/a/store?delay=1ms", store.body))
	d.await(get("acme", "/aggregates/box/a"), "/version", "2")
	value := `{"by":"ann","levels":[1,2],"number":1.5,` + others
	assert.Contains(t, string(d.do(get("acme", "/aggregates/box/a")).Body), `{"values":[`+value+","+value+`]}`)
}

func TestNoFixtureHoldsABuiltModule(t *testing.T) {
	const header = "\x00asm\x01\x00"
	archives, _ := filepath.Glob(archivePath("*"))
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		for name, data := range unpack(t, strings.TrimSuffix(filepath.Base(archive), ".tar.zst")) {
			// NATS's messages are saved in base64.
			for _, form := range []string{header, base64.StdEncoding.EncodeToString([]byte(header))} {
				assert.False(t, bytes.Contains(data, []byte(form)), "%s in %s", name, archive)
			}
		}
	}
}
