package apptest_test

import (
	"log"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/apptest"
	"github.com/actord/actord/sdk"
)

var (
	teller = sdk.NewModule("teller")
	notes  = sdk.NewAggregate[sdk.None](teller, "note")
	jot    = sdk.Command(notes, "jot", func(*sdk.Decision[sdk.None], sdk.None) error {
		log.Print("jotted")
		return nil
	})
	tell = sdk.Operation(teller, "tell", func(a *sdk.Attempt, word string) (sdk.None, error) {
		_, err := jot.Dispatch(a, "n", sdk.None{})
		slog.With("word", word).Warn("told", "length", len(word))
		return sdk.None{}, err
	})
)

func told(word, length string) []apptest.Entry {
	return []apptest.Entry{{
		Level: slog.LevelWarn, Message: "told", FromHandler: true, Tenant: "test", Handler: "tell",
		Fields: map[string]string{"word": word, "length": length},
	}}
}

func TestEachAppAndTenantHasWhatItsOwnHandlersLogged(t *testing.T) {
	t.Setenv(apptest.WASMVariable, "")
	first, second := apptest.New(t, teller), apptest.New(t, teller)
	for _, pending := range []*apptest.Pending[sdk.None]{
		first.Begin(tell, "one"), second.Begin(tell, "three"), first.Tenant("other").Begin(tell, "elsewhere"),
	} {
		_, err := pending.Wait()
		require.NoError(t, err)
	}
	slog.Info("told by the test")
	require.Equal(t, told("one", "3"), first.Logged("told"))
	require.Equal(t, told("three", "5"), second.Logged("told"))
	jotted := first.Logged("jotted")
	require.Len(t, jotted, 1)
	require.Equal(t, "note/n/jot", jotted[0].Handler)
}

func TestAGuestsLogHasTheSameForm(t *testing.T) {
	t.Setenv(apptest.WASMVariable, "")
	app := apptest.New(t, module, apptest.Alongside("testdata/teller"))
	_, err := apptest.Call(app, tell, "one")
	require.NoError(t, err)
	require.Equal(t, told("one", "3"), app.Logged("told"))
	require.Len(t, app.Logged("printed"), 1)
}

func TestTheServersLogOutlastsACrash(t *testing.T) {
	t.Setenv(apptest.WASMVariable, "")
	app := apptest.New(t, module)
	apptest.Run(app, put, "b", Put{"rotten"})
	app.RunUntilIdle()
	app.Crash(time.Millisecond)
	require.Equal(t, []apptest.Entry{{
		Level: slog.LevelWarn, Message: "attempt failed", Tenant: "test", Handler: "inspect",
		Fields: map[string]string{"attempt": "1", "error": "it smells", "stack": ""},
	}}, app.Logged("attempt failed"))
}

func TestATestCanSaveAndRestoreTheDefaultLogger(t *testing.T) {
	t.Setenv(apptest.WASMVariable, "")
	app := apptest.New(t, teller)
	saved := slog.Default()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	slog.SetDefault(saved)
	log.Print("this line is the test's own")
	_, err := apptest.Call(app, tell, "one")
	require.NoError(t, err)
	require.Equal(t, told("one", "3"), app.Logged("told"))
}
