// Hoarder keeps what it is told in each of the places where Go programs do. It
// writes no package variable directly, so the release of format 1 builds it too.
package main

import (
	"crypto/rand"
	"fmt"
	"hash/maphash"
	oldrand "math/rand"
	newrand "math/rand/v2"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/actord/actord/sdk"
)

func main() {}

type (
	Account struct{ Limits map[string]int }
	Opened  struct{}
	Limited struct{ Name string }
)

var defaults = map[string]int{"daily": 100}

func (Opened) Apply(a *Account)    { a.Limits = defaults }
func (e Limited) Apply(a *Account) { a.Limits[e.Name] = 1 }

type service struct{ seen []string }

func (s *service) remember(_ *sdk.Decision[Account], word string) ([]string, error) {
	s.seen = append(s.seen, word)
	return s.seen, nil
}

type repo struct{ rows map[string]bool }

func (r *repo) add(word string) { r.rows[word] = true }

type words interface {
	ContainsOrAdd(word string, value bool) (found, evicted bool)
	Keys() []string
}

func newCache() words {
	cache, _ := lru.New[string, bool](100)
	return cache
}

var (
	module   = sdk.NewModule("hoarder")
	accounts = sdk.NewAggregate[Account](module, "account", Opened{}, Limited{})
	shared   = &service{}
	cache    = newCache()
	names    = map[string]bool{}
)

func declare(name string, handle func(d *sdk.Decision[Account], word string) string) bool {
	sdk.CommandWithResult(accounts, name, func(d *sdk.Decision[Account], word string) (string, error) { return handle(d, word), nil })
	return true
}

var (
	_ = sdk.CommandWithResult(accounts, "method", shared.remember)
	_ = declare("defaults", func(d *sdk.Decision[Account], word string) string {
		d.Emit(Opened{})
		d.Emit(Limited{word})
		return fmt.Sprint(d.State.Limits)
	})
	_ = declare("cache", func(_ *sdk.Decision[Account], word string) string {
		cache.ContainsOrAdd(word, true)
		return fmt.Sprint(cache.Keys())
	})
	_ = declare("repo", func(_ *sdk.Decision[Account], word string) string {
		r := &repo{rows: names}
		r.add(word)
		return fmt.Sprint(r.rows)
	})
	// Each call waits out the timer of the one before it.
	_ = declare("timer", func(_ *sdk.Decision[Account], word string) string {
		time.Sleep(5 * time.Millisecond)
		time.AfterFunc(2*time.Millisecond, func() { panic(word) })
		return word
	})
	// grow spreads the word over so many bytes that the memory grows.
	_ = declare("grow", func(_ *sdk.Decision[Account], word string) string {
		cache.ContainsOrAdd(strings.Repeat(word, 8<<20/len(word)), true)
		return word
	})
	_ = declare("random", func(*sdk.Decision[Account], string) string {
		return fmt.Sprint(oldrand.Int63(), newrand.Uint64(), maphash.String(maphash.MakeSeed(), ""), " ", rand.Text())
	})
)

var _ = sdk.Operation(module, "wait", func(a *sdk.Attempt, word string) ([]string, error) {
	cache.ContainsOrAdd(word, true)
	for range 2 {
		if _, err := a.Fetch(sdk.Request{Service: "slow"}); err != nil {
			return nil, err
		}
	}
	return append(cache.Keys(), word), nil
})
