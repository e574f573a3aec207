package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/apptest"
)

func TestAPendingChargeIsPaidByASignedWebhookOnce(t *testing.T) {
	app := apptest.New(t, shop, apptest.Service("payments", &payments{statuses: []int{202}}), apptest.HookSecret("payments", "shh"))
	apptest.Run(app, place, "o1", Placement{Total: 2522})
	stamp := strconv.FormatInt(app.Now().Unix(), 10)
	deliver := func(secret, id, kind, want string) {
		t.Helper()
		body := fmt.Sprintf(`{"id":%q,"type":%q,"tenant":"test","order":"o1","fee":{"cents":3}}`, id, kind)
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(stamp + "." + body))
		request, answer := httptest.NewRequestWithContext(t.Context(), "POST", "/v1/hooks/payments", strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Payments-Timestamp", stamp)
		request.Header.Set("Payments-Signature", hex.EncodeToString(mac.Sum(nil)))
		app.Handler().ServeHTTP(answer, request)
		require.Contains(t, fmt.Sprint(answer.Code, " ", answer.Body), want)
	}
	app.Advance(6 * time.Hour)
	deliver("guess", "n1", "charge.succeeded", "signature is missing or wrong")
	deliver("shh", "n0", "charge.reviewed", `200 {"applied":false}`)
	expect(t, app, "Placed")
	deliver("shh", "n1", "charge.succeeded", `200 {"applied":true}`)
	deliver("shh", "n1", "charge.succeeded", `200 {"applied":false}`)
	deliver("shh", "n2", "charge.succeeded", `200 {"applied":false,"rejection":"NotOpen"}`)
	app.Advance(7 * time.Hour)
	deliver("shh", "n3", "charge.succeeded", "12 hours off")
	expect(t, app, "Placed", "Paid")
}
