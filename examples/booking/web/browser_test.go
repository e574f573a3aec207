package main

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/testkit/browsertest"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
)

func TestTwoUsersShareALiveMap(t *testing.T) {
	slow.Test(t)
	browser := browsertest.New(t)
	r := rig.New(t, []app.Module{rig.WASM(t, "..")})
	actord := httptest.NewServer(r)
	defer actord.Close()
	web := httptest.NewServer(site(client.New(actord.URL, rig.AdminToken)))
	defer web.Close()
	r.API.Origins = []string{web.URL}
	r.Restart()

	var users []*browsertest.Tab
	for _, name := range []string{"<b>Ann</b>", "Bob"} {
		tab := browser.Open(web.URL)
		tab.Type("[name=name]", name)
		tab.Type("[name=email]", strings.Trim(name, "</b>")+"@example.com")
		tab.Click("#register button")
		tab.AwaitText("#greeting", name)
		users = append(users, tab)
	}
	for _, tab := range users {
		tab.AwaitText("#looking", "2 looking")
		tab.Click("#C4")
	}
	users[0].Await(`document.querySelector("#C4.eyed")`)

	// Both press at one moment.
	at := time.Now().Add(500 * time.Millisecond).UnixMilli()
	for _, tab := range users {
		tab.Run(`{ setTimeout(() => { C4.ariaPressed = true; hold.click(); C4.ariaPressed = false }, %d - Date.now()) }`, at)
	}
	for _, tab := range users {
		tab.Await(`C4.dataset.status == "held"`)
	}
	if users[1].Is(`C4.dataset.mine == "true"`) {
		users[0], users[1] = users[1], users[0]
	}
	winner, loser := users[0], users[1]
	winner.Await(`C4.dataset.mine == "true" && note.textContent == ""`)
	loser.Await(`C4.dataset.mine == "false" && note.textContent == "Someone was quicker."`)
	loser.Click("#A1")
	loser.Click("#hold")
	winner.Await(`A1.dataset.status == "held" && A1.dataset.mine == "false"`)
	for i, tab := range users {
		other := users[1-i].Text(`JSON.parse(sessionStorage.session).subject`)
		frames := tab.Frames()
		assert.Contains(t, frames, `"C4"`)
		assert.NotContains(t, frames, other)
	}

	// What is asked while the server is away is sent when it is back.
	r.Stop()
	winner.AwaitText("#status", "reconnecting")
	winner.Click("#book")
	r.Start()
	loser.Await(`C4.dataset.status == "booked" && looking.textContent == "2 looking"`)

	r.Advance(10 * time.Minute)
	for _, tab := range users {
		tab.Await(`A1.dataset.status == "free" && C4.dataset.status == "booked"`)
	}
	winner.Screenshot("booking")
	loser.Close()
	winner.AwaitText("#looking", "1 looking")
}
