// Package browsertest drives headless Chromium for tests.
package browsertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/testkit/rig"
)

// ScreenshotVariable names a folder for screenshots. Without it none are taken.
const ScreenshotVariable = "ACTORD_SCREENSHOTS"

const patience = 30 * time.Second

// Browser is one Chromium, which ends with its test.
type Browser struct {
	t   *testing.T
	ctx context.Context
}

// New skips the test where there is no Chromium, except in CI.
func New(t *testing.T) *Browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("this test needs chromium on the PATH")
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WindowSize(1360, 900), chromedp.WSURLReadTimeout(4*patience),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	require.NoError(t, chromedp.Do(ctx), "start chromium")
	return &Browser{t, ctx}
}

// Tab is a page. An exception in it fails the test.
type Tab struct {
	t   *testing.T
	ctx context.Context
	// Close closes it.
	Close  func()
	frames rig.Buffer
}

// Open loads a page in a new tab.
func (b *Browser) Open(url string) *Tab {
	b.t.Helper()
	tab := &Tab{t: b.t}
	tab.ctx, tab.Close = chromedp.NewContext(b.ctx)
	b.t.Cleanup(tab.Close)
	err := chromedp.Listen(tab.ctx, func(event any) {
		switch e := event.(type) {
		case *network.EventWebSocketFrameReceived:
			fmt.Fprintf(&tab.frames, "%s\n", e.Response.PayloadData)
		case *runtime.EventExceptionThrown:
			assert.Fail(b.t, "the page threw", "%s %s", e.ExceptionDetails.Text, e.ExceptionDetails.Exception.Description)
		}
	})
	require.NoError(b.t, err)
	do(tab, "open "+url, chromedp.Navigate(url))
	return tab
}

func do[T any](tab *Tab, what string, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	_, _ = chromedp.Call(ctx, page.BringToFront, cdp.Empty{})
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		text, _ := chromedp.Run(tab.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		require.NoError(tab.t, err, "%s; the page shows:\n%s", what, text)
	}
	return result
}

// Click clicks an element, once it shows.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	do(tab, "click "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Type types into an element, once it shows.
func (tab *Tab) Type(selector, text string) {
	tab.t.Helper()
	do(tab, "type into "+selector, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// Run runs a script.
func (tab *Tab) Run(format string, args ...any) {
	tab.t.Helper()
	do(tab, format, chromedp.Evaluate[int](fmt.Sprintf(format, args...)+"; 0"))
}

// Text returns the value of an expression.
func (tab *Tab) Text(expression string) string {
	tab.t.Helper()
	return do(tab, expression, chromedp.Evaluate[string]("String("+expression+")"))
}

// Is reports whether a condition holds now.
func (tab *Tab) Is(condition string) bool {
	tab.t.Helper()
	return tab.Text("Boolean("+condition+")") == "true"
}

// Await returns when a condition holds.
func (tab *Tab) Await(condition string) {
	tab.t.Helper()
	do(tab, condition, chromedp.Poll[bool]("Boolean("+condition+")", chromedp.WithPollingInterval(20*time.Millisecond)))
}

// AwaitText returns when an element's text contains text.
func (tab *Tab) AwaitText(selector, text string) {
	tab.t.Helper()
	tab.Await(fmt.Sprintf("document.querySelector(%q)?.textContent.includes(%q)", selector, text))
}

// Frames returns all that the page's sockets have received.
func (tab *Tab) Frames() string { return tab.frames.String() }

// Screenshot writes name.png if ScreenshotVariable is set.
func (tab *Tab) Screenshot(name string) {
	tab.t.Helper()
	if dir := os.Getenv(ScreenshotVariable); dir != "" {
		image := do(tab, "a screenshot", chromedp.FullScreenshot(100))
		require.NoError(tab.t, os.WriteFile(filepath.Join(dir, name+".png"), image, 0o600))
	}
}
