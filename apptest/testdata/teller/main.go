// Teller is a guest that logs and calls a service.
package main

import (
	"fmt"
	"log/slog"

	"github.com/actord/actord/sdk"
)

var module = sdk.NewModule("teller")

var _ = sdk.Operation(module, "tell", func(_ *sdk.Attempt, word string) (sdk.None, error) {
	slog.Warn("told", "word", word, "length", len(word))
	fmt.Println("printed")
	return sdk.None{}, nil
})

var _ = sdk.Operation(module, "phone", func(a *sdk.Attempt, _ sdk.None) (sdk.None, error) {
	_, err := sdk.Post(a, "bank", "/", a.Key, sdk.None{})
	return sdk.None{}, err
})

func main() {}
