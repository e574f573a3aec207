package codec_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/codec"
)

// customer is an id or a whole object, as in a provider's SDK.
type customer struct{ id string }

func (c *customer) UnmarshalJSON(data []byte) error {
	c.id = string(data)
	return nil
}

type providerEvent struct {
	ID       string         `json:"id"`
	Amount   int64          `json:"amount,string"`
	Object   map[string]any `json:"object"`
	Customer *customer      `json:"customer"`
	Raw      []byte         `json:"-"`
	Wait     time.Duration  `json:"wait"`
	Kind     string
}

func TestForeignJSONIsReadAsEncodingJSONReadsIt(t *testing.T) {
	for _, body := range []string{
		`{"id":"a","_id":"b","amount":"12","object":{"n":[1]},"customer":"cus_1","KIND":"k","wait":5}`,
		`{"unread":"\ud83d","id":"\ud83d and ` + "\xff" + `","id":"again"}`, `{"id":1}`, `{"id":`, `null`,
	} {
		var want providerEvent
		wantErr := json.Unmarshal([]byte(body), &want)
		got, err := codec.Foreign[providerEvent]([]byte(body))
		require.Equal(t, wantErr != nil, err != nil, "%s: %v", body, err)
		require.Equal(t, want, got, body)
	}
}

func TestForeignJSONAlsoFillsPlainTypes(t *testing.T) {
	got, err := codec.Foreign[[]special]([]byte(`[{"pay_within":"90s","http_code":7,"unread":"\ud83d"}]`))
	require.NoError(t, err)
	require.Equal(t, []special{{PayWithin: 90 * time.Second, HTTPCode: 7}}, got)
}
