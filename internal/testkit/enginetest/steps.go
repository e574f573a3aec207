package enginetest

import "github.com/actord/actord/internal/testkit/fixture"

// N is the payload of the commands that add.
func N(n int64) string { return JSON(fixture.Added{N: n}) }

// Steps is the payload of a command or an operation that takes a script.
func Steps(steps ...fixture.Step) string { return JSON(fixture.Script{Steps: steps}) }

// Do is a step without arguments, such as "fail".
func Do(what string) fixture.Step { return fixture.Step{Do: what} }

// Dispatch is a step that dispatches a command.
func Dispatch(id, name, payload string) fixture.Step {
	return fixture.Step{Do: "dispatch", ID: id, Name: name, Payload: fixture.JSON(payload)}
}

// Add is a step that dispatches an addition.
func Add(id string, n int64) fixture.Step { return Dispatch(id, "add", N(n)) }

// Fetch is a step that visits the provider at a path.
func Fetch(path string) fixture.Step { return fixture.Step{Do: "fetch", Text: path} }

// Ignoring is step with its error passed over.
func Ignoring(step fixture.Step) fixture.Step {
	step.Ignore = true
	return step
}
