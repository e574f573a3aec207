package node

import (
	"github.com/actord/actord/app"
	"github.com/actord/actord/shard"
)

// A restore of all tenants is all or nothing, since each of its steps is one revision of the App.
//
//  1. A client uploads a plan and its files to the Staging. That changes nothing.
//  2. The App names the restore as Checking. From here on no tenant is served, so
//     nothing can make the check out of date, and the client is no longer needed.
//  3. The App names it as Refused, or else as Decided and has the backup's modules.
//  4. Each node restores and deletes the tenants that it owns. Doing so twice does no harm.
//  5. The App names it as Done, and tenants are served again.
//
// After a crash, whichever node is there goes on from the step that the App names.

// RestoreState says how far restores of all tenants have come. Its fields hold their ids.
type RestoreState struct {
	// Checking is set beside Decided while a new restore asks to take the place of an unfinished one.
	Checking string `json:"checking,omitzero"`
	Decided  string `json:"decided,omitzero"`
	// Done and Refused are the latest that ended so, for the clients that wait for them.
	Done    string `json:"done,omitzero"`
	Refused string `json:"refused,omitzero"`
	// Code and Reason are the error of the refused one.
	Code   app.Code `json:"code,omitzero"`
	Reason string   `json:"reason,omitzero"`
}

// restoreStep changes the state, or fails if that is not the one which it follows.
type restoreStep func(*RestoreState) error

// Unfinished reports whether tenants must not be served.
func (s RestoreState) Unfinished() bool { return s.Checking != "" || s.Decided != "" }

// needs reports whether an upload must stay as it is.
func (s RestoreState) needs(id string) bool { return id == s.Checking || id == s.Decided }

// rollsForward reports whether tenants may be replaced for a restore now.
func (s RestoreState) rollsForward(id string) bool { return id == s.Decided && s.Checking == "" }

// ErrRestoring refuses a request that has not begun.
var ErrRestoring = app.Errorf(app.Unavailable, "%v", shard.ErrPaused)

// errOvertaken means that the App no longer names the step that was to be taken.
var errOvertaken = app.Errorf(app.Conflict, "another restore of all tenants is running")
