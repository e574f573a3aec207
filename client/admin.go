package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"strconv"
)

// DeployOptions changes what a deploy does.
type DeployOptions struct {
	// Force allows it to remove handlers and event types.
	Force bool
	// DryRun only checks it, and tells what it would change.
	DryRun bool
}

func (c *Client) changeModules(ctx context.Context, r request, options DeployOptions, more ...string) (Deployment, error) {
	r.query = query(append(more, "force", strconv.FormatBool(options.Force), "dry_run", strconv.FormatBool(options.DryRun))...)
	deployment, _, err := do[Deployment](ctx, c, r)
	return deployment, err
}

// Deploy deploys a WASM file under the name in its manifest.
func (c *Client) Deploy(ctx context.Context, file []byte, options DeployOptions) (Deployment, error) {
	return c.changeModules(ctx, request{method: http.MethodPost, path: []string{"modules"}, body: file}, options)
}

// Rollback deploys the code of a module's earlier revision again. Revision 0
// means the latest that differs from what is deployed.
func (c *Client) Rollback(ctx context.Context, module string, revision int64, options DeployOptions) (Deployment, error) {
	var to []string
	if revision != 0 {
		to = []string{"to", decimal(revision)}
	}
	return c.changeModules(ctx, request{method: http.MethodPost, path: []string{"modules", module, "rollback"}}, options, to...)
}

// Remove takes a module out of the app.
func (c *Client) Remove(ctx context.Context, module string, options DeployOptions) (Deployment, error) {
	return c.changeModules(ctx, request{method: http.MethodDelete, path: []string{"modules", module}}, options)
}

// Modules lists the deployed modules.
func (c *Client) Modules(ctx context.Context) ([]Module, error) {
	answer, err := get[map[string][]Module](ctx, c, []string{"modules"})
	return answer["modules"], err
}

// Revisions lists a module's kept revisions, newest first.
func (c *Client) Revisions(ctx context.Context, module string) ([]Module, error) {
	answer, err := get[map[string][]Module](ctx, c, []string{"modules", module})
	return answer["modules"], err
}

// Rebuild starts to build a read model anew. ReadModels tells how far it has come.
func (c *Client) Rebuild(ctx context.Context, tenant, model string) error {
	_, _, err := do[map[string][]ReadModel](ctx, c, request{method: http.MethodPost, path: tenantPath(tenant, "models", model, "rebuild")})
	return err
}

// Tenants gives all tenants by name.
func (c *Client) Tenants(ctx context.Context) iter.Seq2[Tenant, error] {
	return pages(ctx, c, []string{"tenants"}, query(), func(t Tenant) string { return t.Name })
}

// Mint makes a token.
func (c *Client) Mint(ctx context.Context, asked TokenRequest) (Token, error) {
	body, err := json.Marshal(asked)
	if err != nil {
		return Token{}, err
	}
	token, _, err := do[Token](ctx, c, request{method: http.MethodPost, path: []string{"tokens"}, body: body})
	return token, err
}

// Retries gives the work of a tenant whose last run went wrong.
func (c *Client) Retries(ctx context.Context, tenant string) iter.Seq2[Retry, error] {
	return pages(ctx, c, tenantPath(tenant, "retries"), query(), func(r Retry) string { return decimal(r.ID) })
}

// LetterFilter selects dead letters. An empty field selects all.
type LetterFilter struct {
	Kind, Handler string
	// Error is a part of the error's text.
	Error string
}

// Letters gives a tenant's dead letters of a status, or the open ones if that is empty.
func (c *Client) Letters(ctx context.Context, tenant, status string, f LetterFilter) iter.Seq2[Letter, error] {
	return pages(ctx, c, tenantPath(tenant, "letters"), query("status", status, "kind", f.Kind, "handler", f.Handler, "error", f.Error),
		func(l Letter) string { return l.ID })
}

// Letter reads one dead letter whole.
func (c *Client) Letter(ctx context.Context, tenant, id string) (Letter, error) {
	return get[Letter](ctx, c, tenantPath(tenant, "letters", id))
}

// RetryLetter runs a letter's work again, under its old idempotency key unless newKey is set.
func (c *Client) RetryLetter(ctx context.Context, tenant, id string, newKey bool) (Letter, error) {
	return one[Letter](ctx, c, "letters", request{
		method: http.MethodPost, path: tenantPath(tenant, "letters", id, "retry"), query: query("new_key", strconv.FormatBool(newKey)),
	})
}

// RetryLetters retries all open letters that match, and counts them.
func (c *Client) RetryLetters(ctx context.Context, tenant string, f LetterFilter, newKey bool) (int64, error) {
	answer, _, err := do[map[string]int64](ctx, c, request{
		method: http.MethodPost, path: tenantPath(tenant, "letters", "retry"),
		query: query("kind", f.Kind, "handler", f.Handler, "error", f.Error, "new_key", strconv.FormatBool(newKey)),
	})
	return answer["retried"], err
}

// SkipLetter passes over the failed step of a process. Its instance goes on with what was parked.
func (c *Client) SkipLetter(ctx context.Context, tenant, id string) (Letter, error) {
	return one[Letter](ctx, c, "letters", request{method: http.MethodPost, path: tenantPath(tenant, "letters", id, "skip")})
}

// DiscardLetter settles a letter without running its work.
func (c *Client) DiscardLetter(ctx context.Context, tenant, id string) (Letter, error) {
	return one[Letter](ctx, c, "letters", request{method: http.MethodPost, path: tenantPath(tenant, "letters", id, "discard")})
}
