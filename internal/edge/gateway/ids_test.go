package gateway_test

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
)

func TestEveryAcceptedIDWorksOnEveryInterface(t *testing.T) {
	w := NewWith(t, fixture.Module)
	server := listen(t, w)
	w.Caller = client.New(server.URL, w.Client.Token)
	socket := Dial(t, server.URL, w.Tenant, w.Client.Token)
	for _, id := range OddIDs {
		w.AddMany(id, 1)
		socket.Send(`{"ref":1,"type":"command","aggregate":"cell","name":"add","payload":{"n":1},"id":` + JSON(id) + `,"key":` + JSON(id[:min(len(id), 252)]) + `}`)
		socket.Expect(`"version":2`)
		assert.True(t, w.Keyed(id[:min(len(id), 252)]).Add(id, 1).Replayed, "the key %q", id)
		assert.Equal(t, int64(3), w.Add(id, 1).Version, "a command for %q", id)
		assert.Equal(t, int64(3), w.Cell(id).Total, "the state of %q", id)
		assert.Equal(t, 3, strings.Count(w.HTTP("GET", "aggregates/cell/"+url.PathEscape(id)+"/history", "").Body, `"Added"`), "the history of %q", id)
		events, err := client.Collect(w.Caller.Events(t.Context(), w.Tenant, client.EventFilter{ID: id}))
		require.NoError(t, err)
		assert.Len(t, events, 3, "the events of %q", id)
		assert.Contains(t, listed(t, w, "aggregates/cell", "prefix="+url.QueryEscape(id), "aggregates"), id, "by its prefix")
	}
	require.ElementsMatch(t, OddIDs, listed(t, w, "aggregates/cell", "", "aggregates"))

	for _, id := range OddIDs {
		_, err := w.Operate("retrying", fixture.Step{Do: "schedule", Text: id, Delay: time.Hour, ID: id, Name: "add", Payload: fixture.JSON(N(1))})
		require.NoError(t, err)
		w.Run(id, "begin", JSON(fixture.Cue{Flow: id}))
	}
	w.Settle()
	require.ElementsMatch(t, OddIDs, listed(t, w, "timers", "", "timers"))
	require.ElementsMatch(t, OddIDs, listed(t, w, "processes", "", "processes"))
	for _, id := range OddIDs {
		timer, err := w.Caller.CancelTimer(t.Context(), w.Tenant, id)
		require.NoError(t, err, "the timer %q", id)
		require.Equal(t, id, timer.ID)
	}
}

// listed gives the ids of a list, which it reads one item at a time so that each is a cursor.
func listed(t *testing.T, w *World, path, filter, name string) (ids []string) {
	t.Helper()
	for after := ""; ; {
		var page map[string][]struct {
			ID      string `json:"id"`
			Process string `json:"process"`
		}
		answer := w.HTTP("GET", path+"?limit=1&after="+url.QueryEscape(after)+"&"+filter, "")
		require.NoError(t, json.Unmarshal([]byte(answer.Body), &page), answer.Body)
		if len(page[name]) == 0 {
			return ids
		}
		item := page[name][0]
		require.False(t, slices.Contains(ids, item.ID), "%q comes twice", item.ID)
		if ids, after = append(ids, item.ID), item.ID; item.Process != "" {
			after = item.Process + "/" + item.ID
		}
	}
}

// curl leaves such characters as they are, which has url.URL decode the whole path.
func TestAnEncodedSlashStaysInItsIDBesideCharactersThatAreNotEncoded(t *testing.T) {
	w := NewWith(t, fixture.Module)
	for written, id := range map[string]string{"é%2Fè": "é/è", `"%2f`: `"/`, "%2f": "/", "{a}%2Fadd": "{a}/add"} {
		request, answer := httptest.NewRequestWithContext(t.Context(), "POST", "/v1/tenants/acme/aggregates/cell/"+written+"/add", strings.NewReader(N(1))), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+w.Client.Token)
		w.ServeHTTP(answer, request)
		w.Totals(map[string]int64{id: 1})
	}
}

// runScript runs JavaScript in which actord is a connection to the tenant, and returns what it printed.
func runScript(w *World, script string) string {
	if _, err := exec.LookPath("node"); err != nil && os.Getenv("CI") == "" {
		w.TB.Skip("this test needs Node.js")
	}
	ctx, cancel := context.WithTimeout(w.TB.Context(), Patience)
	defer cancel()
	output, err := exec.CommandContext(ctx, "node", "--input-type=module", "--eval", fmt.Sprintf(`
		import { connect } from "./actord.js";
		const settings = { url: %q, tenant: %q, token: %q }, actord = connect(settings);
		%s
		actord.close();`, listen(w.TB, w).URL, w.Tenant, w.Client.Token, script)).CombinedOutput()
	require.NoError(w.TB, err, "%s", output)
	return string(output)
}

func TestTheJavaScriptClientTakesEveryID(t *testing.T) {
	w := NewWith(t, fixture.Module)
	output := runScript(w, fmt.Sprintf(`
		for (const id of %s) {
			await actord.command("cell", id, "user_note", { text: "hello" });
			await new Promise((heard, onError) => {
				const stop = actord.subscribe("notes", () => heard(stop()), { id, onError });
			});
		}
		console.log(await actord.command("cell", "\ud83d", "user_note", { text: "half an emoji" }).catch((problem) => problem.code));`, JSON(OddIDs)))
	require.Contains(t, output, "invalid")
	require.ElementsMatch(t, OddIDs, listed(t, w, "aggregates/cell", "", "aggregates"))
}
