package released_test

import (
	"fmt"
	"strings"
)

// These are the requests that made the fixtures, and that the checks repeat.

func steps(each ...string) string { return `{"steps":[` + strings.Join(each, ",") + `]}` }

func fetch(path string) string { return fmt.Sprintf(`{"do":"fetch","text":%q}`, path) }

func add(cell string) string {
	return fmt.Sprintf(`{"do":"dispatch","id":%q,"name":"add","payload":{"n":1}}`, cell)
}

// cross takes "send" or "call".
func cross(how, tenant, cell, name string, n int) string {
	return fmt.Sprintf(`{"do":%q,"tenant":%q,"id":%q,"name":%q,"payload":{"n":%d}}`, how, tenant, cell, name, n)
}

// refusedSend is a send that its target rejects, with a fallback.
func refusedSend(orElse string) string {
	return `{"do":"send","id":"empty","name":"add_once","payload":{"n":-1},"or_else":` + orElse + `}`
}

func script(tenant, cell string, each ...string) request {
	return command(tenant, "cell/"+cell+"/script", steps(each...))
}

func operation(tenant, key string, each ...string) request {
	return request{path: at(tenant, "/operations/single_once"), body: steps(each...), key: key}
}

func begin(tenant, flow, members string) request {
	return command(tenant, "cell/"+flow+"/begin", fmt.Sprintf(`{"flow":%q,%s}`, flow, members))
}

const (
	one    = `{"n":1}`
	trace  = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
	panics = `{"how":"panic"}`
	// indexedKeys is enough for a tenant to index its keys on disk when it closes.
	indexedKeys = 130
	ingested    = `{"aggregate":"cell","id":"ingested","command":"add","payload":{"n":1},"key":%q}`
)

// halfDone is an operation that fails after a call, and so leaves a pinned letter.
func halfDone(tenant, name, path string) request {
	return operation(tenant, name, cross("call", tenant, name+"-call", "add_once", 1), fetch(path), add(name))
}

// remembered holds requests that were answered, and whose repetition must get the same answer.
func remembered(tokens map[string]string) []request {
	return []request{
		command("still", "wallet/alice/deposit", `{"amount":100}`).keyed("deposit"),
		command("still", "wallet/alice/transfer", `{"to":"bob","amount":30,"tenant":"peer"}`).keyed("transfer"),
		command("still", "cell/timer/add?at=2119-01-01T00:00:00Z", one).keyed("timer"),
		operation("still", "operation", add("operation")),
		command("still", "cell/backend/add", one).keyed("backend").as(tokens["backend"]),
		command("still", "cell/user/user_add", one).keyed("user").as(tokens["user"]),
	}
}

func batch(tenant, query string, lines ...string) request {
	return request{path: at(tenant, "/batch?"+query), body: strings.Join(lines, "\n") + "\n"}
}

// flawedImport has a second line that is rejected.
func flawedImport(content string) request {
	const line = `{"aggregate":"cell","id":"imported","command":"add","payload":{"n":%d}}`
	return batch("still", "file=a.jsonl&start=first&import="+content, fmt.Sprintf(line, 1), fmt.Sprintf(line, -5), fmt.Sprintf(line, 1))
}

func keyedDeposits() request {
	lines := make([]string, indexedKeys)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"aggregate":"wallet","id":"w%d","command":"deposit","payload":{"amount":1},"key":"%d"}`, i%3, i)
	}
	return batch("bulk", "", lines...)
}

// lastWrites are acknowledged just before the kill.
var lastWrites = []request{
	command("fresh", "wallet/alice/deposit", `{"amount":7}`).keyed("first"),
	command("fresh", "wallet/alice/deposit", `{"amount":8}`).keyed("last"),
}
